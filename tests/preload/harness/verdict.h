/* Compares what a run came to with what was expected of it. */
#ifndef KTUNE_TESTS_VERDICT_H
#define KTUNE_TESTS_VERDICT_H

#include "tests/preload/harness/child.h"
#include "tests/preload/harness/example.h"
#include "tests/preload/harness/story.h"

/* Adds a line for each difference. `bare` is the run without the library, or null. */
void verdict_judge(struct text_list *faults, const struct run *run, const struct child *child,
                   const struct child *bare, const struct story *story);

#endif
