/* A profile, written out for people or as JSON. */
#ifndef KTUNE_LAUNCHER_LISTING_H
#define KTUNE_LAUNCHER_LISTING_H

#include "preload/tuner/launcher/census.h"

#include <stdio.h>

/* Unless `all` is set, only the hottest kernels and geometries are listed. */
void listing_print(FILE *stream, const struct census *census, bool all);
void listing_print_json(FILE *stream, const struct census *census);

/* A line, after that prefix, for each sort of launch whose time is missing or less exact. */
void listing_print_gaps(FILE *stream, const struct census *census, const char *prefix);

#endif
