/* A file that a command writes for the user. It appears whole or not at all, and replaces another
 * only when asked to. */
#ifndef KTUNE_CLI_OUTPUT_FILE_H
#define KTUNE_CLI_OUTPUT_FILE_H

#include "policy/base/error.h"
#include "policy/base/file.h"

#include <stdbool.h>
#include <stdio.h>

/* Starts as {0}. */
struct output_file {
    char *path; /* Null for standard output. */
    bool replaces;
    struct atomic_file file; /* Under the stream, unless that goes straight to the path. */
    FILE *stream;
};

/* Finds out, ahead of a long run, whether the file can be written. "-" is standard output. */
int output_file_plan(struct output_file *output, const char *name, bool replaces,
                     struct error *error);

/* In place of that, takes a path over as it is. */
int output_file_name(struct output_file *output, char *path, struct error *error);

/* Sets the stream. */
int output_file_begin(struct output_file *output, struct error *error);
int output_file_commit(struct output_file *output, struct error *error);

/* Drops whatever has not been committed. */
void output_file_clear(struct output_file *output);

#endif
