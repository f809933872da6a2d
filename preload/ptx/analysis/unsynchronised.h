/* Finds kernels whose threads may hand each other values through shared memory with no barrier in
 * between. That is a data race, but the usual end of a reduction does it within a warp, and works
 * for as long as the warp's threads run together and its accesses keep their order. */
#ifndef KTUNE_PTX_ANALYSIS_UNSYNCHRONISED_H
#define KTUNE_PTX_ANALYSIS_UNSYNCHRONISED_H

#include "preload/ptx/analysis/definitions.h"
#include "preload/ptx/analysis/flow.h"
#include "preload/ptx/analysis/origins.h"

/* The shared arrays that a plain load or store may touch, as a set in which arrays can share a bit.
 */
uint64_t ptx_shared_arrays_of(const struct ptx_origins *origins,
                              const struct ptx_instruction *access);

/* Gives the set of those that a load may read after a store, with no barrier on the way. */
int ptx_unsynchronised_find(const struct ptx_flow *flow, const struct ptx_definitions *definitions,
                            const struct ptx_origins *origins, struct arena *arena,
                            uint64_t *arrays);

#endif
