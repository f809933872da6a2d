/* A profile, written out for people or as JSON. */
#ifndef KTUNE_CLI_PROFILE_PRINT_H
#define KTUNE_CLI_PROFILE_PRINT_H

#include "preload/cli/profile/copy_speed.h"

#include <stdio.h>

/* Unless `all` is set, only the hottest kernels and shapes are listed. */
void print_profile(FILE *stream, const struct profile_totals *totals, const struct copy_speed *copy,
                   bool all);
void print_profile_json(FILE *stream, const struct profile_totals *totals,
                        const struct copy_speed *copy);

/* A line, after that prefix, for each sort of launch whose time is missing or less exact. */
void print_profile_gaps(FILE *stream, const struct profile_totals *totals, const char *prefix);

#endif
