/* All that is decided for one plan and launch before any source is written. */
#ifndef KTUNE_PTX_EMIT_VARIANT_H
#define KTUNE_PTX_EMIT_VARIANT_H

#include "preload/ptx/analysis/counted_loops.h"
#include "preload/ptx/analysis/kernel.h"
#include "preload/ptx/analysis/lockstep.h"

#define PTX_MOST_COPIES 32
#define PTX_MOST_UNROLL 64
#define PTX_VECTOR_BYTES 16
#define PTX_WARP_SIZE 32

/* What merged threads do at a branch. */
enum ptx_parting {
    PTX_TOGETHER, /* They are proved to agree. */
    PTX_APART,    /* Each in turn runs up to where the ways meet. */
    PTX_CHECKED,  /* The same, but only if they disagree. */
    PTX_RESTART,  /* If they disagree, each starts again alone. None has written anything yet. */
};

/* Pointers that lie in one allocation, or may. */
struct ptx_group {
    struct argument_field field; /* The first, from which the others are measured. */
    struct ptx_usage usage;
    bool is_restricted;
    bool is_aligned; /* The compiler is told that the first is aligned for a vector. */
};

/* An access's part in a vector that serves several accesses of one thread. */
struct ptx_run {
    uint32_t first; /* The instruction that starts it. */
    uint8_t bytes;  /* 0 for an instruction that is in no run. */
    uint8_t offset;
    bool is_unaligned;
    bool is_last;
};

/* Starts as {0} but for the first three, and ends with arena_clear. */
struct ptx_variant {
    const struct ptx_kernel *kernel;
    const struct ptx_launch *launch;
    const struct ptx_plan *plan;
    struct arena arena;
    struct recompiled recompiled;

    unsigned copies[3]; /* The original's threads in one new thread, along each dimension. */
    unsigned copy_count;
    bool reshapes;   /* Also where it packs blocks. */
    unsigned packed; /* The original's blocks in a new one, each with its own shared memory. */

    unsigned least_blocks;

    struct ptx_origins origins;
    struct ptx_group groups[RECOMPILED_MAX_POINTERS];
    unsigned restricted_count;

    struct ptx_lockstep lockstep;
    struct ptx_run *runs; /* For each instruction. */
    bool has_runs;
    struct ptx_counted_loops counted;

    uint8_t *partings;      /* For each basic block. */
    bool *runs_in_lockstep; /* Likewise. */
    bool restarts;
    size_t length; /* Of the source, in instructions. */
};

static inline bool ptx_variant_has_fixed_grid(const struct ptx_variant *variant, int dimension)
{
    return variant->recompiled.least_grid[dimension] == variant->recompiled.most_grid[dimension];
}

/* Whether it has a wait for the previous kernel, above which no load may move. */
static inline bool ptx_variant_is_dependent(const struct ptx_variant *variant)
{
    return variant->plan->overlap || variant->kernel->effects & PTX_DEPENDENCY;
}

/* The guard on exactly this field, or null. */
static inline const struct value_guard *ptx_variant_guard(const struct ptx_variant *variant,
                                                          struct argument_field field)
{
    for (size_t i = 0; i < variant->recompiled.value_count; i++)
        if (ptx_same_field(variant->recompiled.values[i].field, field))
            return &variant->recompiled.values[i];
    return NULL;
}

static inline bool ptx_launch_changes(const struct ptx_launch *launch, struct argument_field field)
{
    for (size_t i = 0; i < launch->changing_count; i++) {
        struct argument_field other = launch->changing[i];
        if (other.parameter == field.parameter && other.offset < field.offset + field.size &&
            field.offset < other.offset + other.size)
            return true;
    }
    return false;
}

#endif
