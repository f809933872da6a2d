/* A test kernel as the application would have it: its PTX, and its code loaded on the device. */
#ifndef KTUNE_DIFFERENTIAL_ORIGINAL_H
#define KTUNE_DIFFERENTIAL_ORIGINAL_H

#include "tests/differential/worker.h"

/* Starts as {0}. */
struct original {
    char *source;
    enum fusing fusing;
    struct blob ptx;
    CUmodule module;
    CUfunction function;
    struct placement placement;
};

/* Keeps the module that it has, if that is of the same source. Gives 0 or -1. */
int original_load(struct original *original, const struct worker *worker,
                  const struct test_kernel *kernel, enum fusing fusing, struct error *error);
void original_clear(struct original *original);

/* Whether the PTX leaves the assembler a multiplication and an addition that it may fuse. */
bool original_may_fuse(const struct original *original);

#endif
