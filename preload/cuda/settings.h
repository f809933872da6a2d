/* What the application has told the driver beside its launches, and the sandbox tells it again: a
 * context's limits, a function's attributes, and the JIT options of a module. */
#ifndef KTUNE_CUDA_SETTINGS_H
#define KTUNE_CUDA_SETTINGS_H

#include "preload/cuda/driver.h"

#include <stdint.h>

#define SETTINGS_MAX 24

/* All of one kind, by CUDA's numbers for it. Starts as {0}. */
struct settings {
    size_t count;
    struct setting {
        int id;
        int64_t value;
    } items[SETTINGS_MAX];
};

/* 0 for none. */
uint64_t settings_hash(const struct settings *settings);

/* These two are about the current context. */
void settings_read_limits(struct settings *limits);
int settings_apply_limits(const struct settings *limits, struct error *error);

/* The GPU memory that a context needs for those limits, beyond what a new one has. */
uint64_t settings_stack_bytes(const struct settings *limits, CUdevice device);

/* The attributes about clusters, and any that are newer than those. */
void settings_read_attributes(struct settings *attributes, CUfunction function);
int settings_apply_attributes(const struct settings *attributes, CUfunction function,
                              struct error *error);

/* Keeps the options that bear on the code. False if one is unknown, which may be a pointer. */
bool settings_read_jit_options(struct settings *kept, unsigned count, const CUjit_option *options,
                               void *const *values);
CUresult settings_load_module(const struct settings *jit_options, CUmodule *module,
                              const void *image);

#endif
