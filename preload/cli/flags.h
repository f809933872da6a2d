/* The command line: a command's own flags, and one for each KTUNE_* variable, which sets it. */
#ifndef KTUNE_CLI_FLAGS_H
#define KTUNE_CLI_FLAGS_H

#include "policy/base/base.h"

#include <stdbool.h>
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

#define FLAGS_GO_ON (-1)

/* Leaves at most that many operands in argv from [1] on, with a null after them. Gives FLAGS_GO_ON,
 * or the exit status after --help or a mistake. */
int flags_read_with_operands(const struct usage *usage, int argc, char **argv,
                             size_t most_operands);

/* Reads the flag's value, if it was given, as a number from 1 to `most`. False after a complaint.
 */
bool flags_read_number(const struct usage *usage, const struct flag *flag, unsigned most,
                       unsigned *number);

/* Gives the status, or 1 if standard output could not be written. */
int flags_finish(const struct usage *usage, int status);

#endif
