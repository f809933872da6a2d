/* The cost model behind the virtual clock. docs/simulation.md has worked examples. */
#ifndef KTUNE_SIM_COST_H
#define KTUNE_SIM_COST_H

enum {
    SIM_LAUNCH_NS = 2000,
    /* In its place, for a programmatic dependent launch right behind another kernel. */
    SIM_EARLY_LAUNCH_NS = 1000,
    SIM_BLOCK_NS = 400,
    SIM_WARP_NS = 100,
    SIM_COPY_NS = 1000,
    SIM_COPY_BYTES_PER_NS = 1000,
    /* Each cost is off by up to this many parts in a million, either way. */
    SIM_NOISE_PPM = 5000,
};

#endif
