/* What every fuzz target has: its input, a scratch folder, and a way to fail. */
#ifndef KTUNE_TESTS_FUZZ_H
#define KTUNE_TESTS_FUZZ_H

#include "policy/base/chars.h"
#include "policy/base/file.h"

/* Each target defines this. The input is its own to change, and a zero byte follows it. */
void fuzz_one(struct blob input);

_Noreturn void fuzz_fail(const char *file, int line, const char *buffer);
#define fuzz_assert(buffer) ((buffer) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #buffer))

/* Takes what precedes the next form feed off the input, and ends it with a zero byte. Neither YAML
 * nor JSON allows that character, so one input can hold several files. */
struct blob fuzz_split(struct blob *input);

/* A name inside the scratch folder, made absolute. The caller frees it. */
char *fuzz_path(const char *name);

/* Makes the folders in the name too. */
void fuzz_write(const char *name, struct blob contents);
void fuzz_write_text(const char *name, const char *text);

#endif
