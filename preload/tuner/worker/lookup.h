/* Finds a kernel in a module, and loads it. */
#ifndef KTUNE_TUNER_WORKER_LOOKUP_H
#define KTUNE_TUNER_WORKER_LOOKUP_H

#include "preload/common/driver.h"

int lookup_symbol(CUmodule module, const char *symbol, CUfunction *function, struct error *error);

/* By the first of the patterns, which end with null, that matches any. It must match only one. */
int lookup_patterns(CUmodule module, const char *const *patterns, CUfunction *function,
                    struct error *error);

#endif
