/* A file that a command writes for the user. It appears whole or not at all, and replaces another
 * only when asked to. */
#ifndef KTUNE_LAUNCHER_OUTPUT_H
#define KTUNE_LAUNCHER_OUTPUT_H

#include "policy/error.h"

#include <stdbool.h>
#include <stdio.h>

/* Starts as {0}. */
struct output {
    char *path; /* Null for standard output. */
    bool replaces;
    char *draft; /* The name under which the stream is written, if it is not the path. */
    FILE *stream;
};

/* Finds out, ahead of a long run, whether the file can be written. "-" is standard output. */
int output_plan(struct output *output, const char *name, bool replaces, struct error *error);

/* Sets the stream. */
int output_begin(struct output *output, struct error *error);
int output_commit(struct output *output, struct error *error);

/* Drops whatever has not been committed. */
void output_clear(struct output *output);

#endif
