/* Whether a thread may wait in a loop for what another thread writes. */
#ifndef KTUNE_PTX_ANALYSIS_WAITING_H
#define KTUNE_PTX_ANALYSIS_WAITING_H

#include "preload/ptx/analysis/definitions.h"

struct ptx_waiting {
    bool may_wait;          /* For any other thread. */
    bool may_wait_for_grid; /* For a thread of another block, which must then be running. */
    bool acts_on_grid;      /* What it sees of those may decide whether the loop ends. */
    bool reloads;           /* A loop loads from one address again, and branches on the value. */
    bool swaps;             /* A loop has a compare-and-swap. */
    bool *is_polling;       /* For each instruction: a plain load that is all that a loop does. */
};

int ptx_waiting_find(const struct ptx_definitions *definitions, struct arena *arena,
                     struct ptx_waiting *waiting);

#endif
