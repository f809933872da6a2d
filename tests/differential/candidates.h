/* The candidates that the PTX compiler makes of one kernel, and their launches. */
#ifndef KTUNE_DIFFERENTIAL_CANDIDATES_H
#define KTUNE_DIFFERENTIAL_CANDIDATES_H

#include "preload/ptx/ptx.h"
#include "tests/differential/worker.h"

enum {
    MOST_CANDIDATES = 32,
    MOST_ARGUMENTS = 2 * MOST_FIELDS + RECOMPILED_MAX_POINTERS + RECOMPILED_MAX_VARIABLES,
};

struct candidate {
    char *plan;
    char *source;
    unsigned traits; /* The bit 1 << trait for each. */
    struct recompiled recompiled;
    char *read_back_source; /* Or null; see program_read_back. */
    struct recompiled read_back;
    CUfunction function; /* Null where the device cannot run it. */
};

/* Starts as {0}. */
struct candidates {
    struct candidate items[MOST_CANDIDATES];
    unsigned count;
    CUmodule module;
};

/* Emits the settings' number of seeded plans for this input, or as many as the compiler takes.
 * Gives 0 or -1. */
int candidates_emit(struct candidates *candidates, const struct worker *worker,
                    const struct test_kernel *kernel, const struct ptx_kernel *parsed,
                    const struct input *input, struct error *error);

void candidates_clear(struct candidates *candidates);

/* A launch of a candidate, with the storage that it needs. */
struct candidate_launch {
    struct device_launch launch;
    struct shape shape;
    void *arguments[MOST_ARGUMENTS];
    void *read_back_arguments[MOST_ARGUMENTS];
};

/* False where a guard refuses the input. */
bool candidate_prepare(const struct candidate *candidate, const struct input *input,
                       const uint64_t *variables, struct candidate_launch *prepared);

#endif
