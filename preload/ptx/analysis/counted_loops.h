/* Finds loops whose counters can be written as functions of the iteration.
 *
 * Numba advances a `range` by choices that no compiler sees through, and tests each index for its
 * sign. Where the guards fix a loop's bounds, this analysis runs the loop's integer arithmetic for
 * all iterations. So what it reports has been seen to hold in each. */
#ifndef KTUNE_PTX_ANALYSIS_COUNTED_LOOPS_H
#define KTUNE_PTX_ANALYSIS_COUNTED_LOOPS_H

#include "preload/ptx/analysis/definitions.h"
#include "preload/ptx/analysis/flow.h"

/* An instruction's result is first + step * iteration, modulo the register's width. */
struct ptx_progression {
    bool is_known;
    uint64_t first;
    uint64_t step;
};

struct ptx_counted_loops {
    /* The input. */
    const struct ptx_flow *flow;
    const struct ptx_definitions *definitions;
    const struct recompiled *guards;
    const bool *may_part; /* Such a block may be entered again in the middle of its loop. */
    bool only_estimates;  /* Then a few iterations are run, and the results are no proof. */
    /* The results. Both are null if no loop is counted. */
    uint32_t *iterations;                 /* For each basic block that is a counted loop, or 0. */
    struct ptx_progression *progressions; /* For each instruction. */
};

int ptx_counted_loops_find(struct ptx_counted_loops *loops, struct arena *arena);

#endif
