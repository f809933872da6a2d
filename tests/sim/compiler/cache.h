/* Keeps host builds in the folder `compiled` beside this program, since the tests compile the same
 * candidates many times. A failure to read or write there costs only time. */
#ifndef KTUNE_SIM_COMPILER_CACHE_H
#define KTUNE_SIM_COMPILER_CACHE_H

#include <limits.h>
#include <stdbool.h>

/* The entry for a file of preprocessed source. */
bool cache_name_entry(char entry[PATH_MAX], const char *preprocessed);

/* The copy appears whole or not at all, so processes may share the cache. */
bool cache_copy(const char *from, const char *to);

#endif
