/* Finds a kernel in a module, and loads it. */
#ifndef KTUNE_CUDA_FIND_FUNCTION_H
#define KTUNE_CUDA_FIND_FUNCTION_H

#include "policy/policy.h"
#include "preload/cuda/driver.h"

/* `symbols` has one for each of a variant's kernels, in order and separated by spaces. */
int find_functions_by_symbols(CUmodule module, const char *symbols,
                              CUfunction functions[POLICY_MAX_LAUNCHES], struct error *error);

/* By the first of the patterns, which end with null, that matches any. It must match only one. */
int find_function_by_patterns(CUmodule module, const char *const *patterns, CUfunction *function,
                              struct error *error);

/* Does not load them, as looking them up by their names would. The module may be null. */
bool find_functions_are_loaded(CUmodule module, const char *symbols);

#endif
