/* The command line: a command's own flags, and one for each KTUNE_* variable, which sets it. */
#ifndef KTUNE_LAUNCHER_FLAGS_H
#define KTUNE_LAUNCHER_FLAGS_H

#include "policy/error.h"

#include <stdio.h>

struct flag {
    const char *name;
    char letter;             /* Or 0. */
    const char *placeholder; /* Null for a flag without a value. */
    const char *help;
    const char **value; /* Not null once the flag has been given. */
};

struct usage {
    const char *command; /* "ktune run" */
    const char *text;
    const struct flag *flags; /* Ends with a null name, or is null. */
};

/* Reads flags from argv[1] up to `--` or the first other word, before anything asks for the
 * options. Gives the words that follow, of which there is at least one. Otherwise it has printed
 * the help, the version or a mistake, and sets the exit status. `missing` names the first word. */
char **flags_read(const struct usage *usage, char **argv, const char *missing, int *status);

/* Prints a complaint about the command line, and gives 2. */
int flags_refuse(const struct usage *usage, const char *format, ...) PRINTF_LIKE(2);

void flags_print_help(const struct usage *usage, FILE *stream);

#endif
