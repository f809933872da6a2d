/* Follows values through a kernel for copies that run in lockstep, and finds the branches at which
 * the copies may part. With one copy it finds constants and alignments. */
#ifndef KTUNE_PTX_ANALYSIS_LOCKSTEP_H
#define KTUNE_PTX_ANALYSIS_LOCKSTEP_H

#include "preload/ptx/analysis/flow.h"
#include "preload/ptx/analysis/indices.h"
#include "preload/ptx/analysis/value.h"

struct ptx_lockstep {
    /* The input. Of the arguments it knows only what the guards check. */
    const struct ptx_flow *flow; /* With details, for more than one copy. */
    const struct ptx_indices *indices;
    const struct recompiled *guards;
    unsigned copies[2];
    struct ptx_value specials[PTX_NCTAID + 1][3];
    struct ptx_value global_indices[3];
    struct ptx_value lane;
    unsigned shared_alignment; /* The least that any shared array gets. */
    bool packs_blocks;         /* Copies of different blocks have different shared arrays. */
                               /* The results. */
    struct ptx_value *registers;
    bool *may_part; /* For each basic block. */
    /* Room to work in. */
    bool is_repeating;
    bool *is_seen;
    bool *is_parted; /* Copies that have parted define the register for use after they meet. */
    bool *region;
};

int ptx_lockstep_allocate(struct ptx_lockstep *lockstep, struct arena *arena);

/* It can be run again after the input has changed. */
void ptx_lockstep_run(struct ptx_lockstep *lockstep);

/* The value of a source as an instruction of that width sees it, with any offset added. */
struct ptx_value ptx_lockstep_value(const struct ptx_lockstep *lockstep,
                                    const struct ptx_operand *operand, unsigned bits);

#endif
