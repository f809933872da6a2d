/* The command line, and the last write, of the commands that start no application. Their operands
 * are optional, and may stand among the flags. */
#ifndef KTUNE_TUNER_REVIEW_USAGE_H
#define KTUNE_TUNER_REVIEW_USAGE_H

#include "preload/tuner/launcher/flags.h"

#include <stdbool.h>

#define USAGE_GO_ON (-1)

/* Leaves at most that many operands in argv from [1] on, with a null after them. Gives USAGE_GO_ON,
 * or the exit status after --help or a mistake. */
int usage_read(const struct usage *usage, int argc, char **argv, size_t most_operands);

/* Reads the flag's value, if it was given, as a number from 1 to `most`. False after a complaint.
 */
bool usage_number(const struct usage *usage, const struct flag *flag, unsigned most,
                  unsigned *number);

/* Gives the status, or 1 if standard output could not be written. */
int usage_finish(const struct usage *usage, int status);

static inline const char *usage_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
