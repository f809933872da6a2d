/* Keeps the code under test inside one folder, since an input can name any path. The linker sends
 * the calls that take such a path here; see FUZZ_FENCED in fuzz.mk. */
#ifndef KTUNE_TESTS_FENCE_H
#define KTUNE_TESTS_FENCE_H

/* From now on nothing exists outside the folder, which is absolute and holds no links. Null lifts
 * the fence, for libFuzzer's own files. */
void fence_set(const char *folder);

/* Fails unless the fence hides a policy that this writes beside the folder. */
void fence_check(const char *folder);

#endif
