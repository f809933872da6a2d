/* Finding and reading the files that a policy names. */
#ifndef KTUNE_POLICY_LOAD_FILES_H
#define KTUNE_POLICY_LOAD_FILES_H

#include "policy/yaml/node.h"

#define FILES_MAX_MIB 8

/* The name itself where it is absolute. Null when out of memory. */
const char *files_join(struct arena *arena, const char *directory, const char *name);

/* Null for a regular file, else why it is none. */
const char *files_problem(const char *path);

/* `place` is what names the file, here and below. */
void files_report(const struct reader *reader, const struct node *place, const char *path,
                  const char *problem);
#define files_error(...) (files_report(__VA_ARGS__), -1)

/* The real path of the policy that the place names, kept with the policy. It is in `directory`, or
 * else in `shipped`, which sets `is_shipped`. */
int files_locate(const struct reader *reader, const struct node *place, const char *directory,
                 const char *shipped, const char **path, bool *is_shipped);

/* Reads the document's file into scratch memory, with a NUL after it. */
int files_read(const struct reader *reader, const struct node *place, struct document *document);

#endif
