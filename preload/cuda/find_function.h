/* Finds a kernel in a module, and loads it. */
#ifndef KTUNE_CUDA_FIND_FUNCTION_H
#define KTUNE_CUDA_FIND_FUNCTION_H

#include "preload/cuda/driver.h"

int find_function_by_symbol(CUmodule module, const char *symbol, CUfunction *function,
                            struct error *error);

/* By the first of the patterns, which end with null, that matches any. It must match only one. */
int find_function_by_patterns(CUmodule module, const char *const *patterns, CUfunction *function,
                              struct error *error);

/* Does not load it, as looking it up by its name would. The module may be null. */
bool find_function_is_loaded(CUmodule module, const char *symbol);

#endif
