/* Finding and reading the files that a policy names. */
#ifndef KTUNE_POLICY_INPUT_H
#define KTUNE_POLICY_INPUT_H

#include "policy/document.h"

#define INPUT_MAX_MIB 8

/* The name itself where it is absolute. Null when out of memory. */
const char *input_join(struct arena *arena, const char *directory, const char *name);

/* Null for a regular file, else why it is none. */
const char *input_problem(const char *path);

/* `place` is what names the file, here and below. */
void input_report(const struct reader *reader, const struct node *place, const char *path,
                  const char *problem);
#define input_error(...) (input_report(__VA_ARGS__), -1)

/* The real path of the policy that the place names, kept with the policy. It is in `directory`, or
 * else in `shipped`, which sets `is_shipped`. */
int input_locate(const struct reader *reader, const struct node *place, const char *directory,
                 const char *shipped, const char **path, bool *is_shipped);

/* Reads the document's file into scratch memory, with a NUL after it. */
int input_read(const struct reader *reader, const struct node *place, struct document *document);

#endif
