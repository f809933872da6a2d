/* What a kernel built for the host and the simulated driver know of each other. */
#ifndef KTUNE_SIM_ABI_H
#define KTUNE_SIM_ABI_H

enum {
    SIM_WARP_SIZE = 32,
    SIM_CYCLES_PER_NS = 2,
};

struct sim_index {
    unsigned x, y, z;
};

enum sim_state {
    SIM_FRESH,
    SIM_READY,
    SIM_AT_WARP_BARRIER,
    SIM_AT_BLOCK_BARRIER,
    SIM_AT_GRID_BARRIER,
    SIM_TRAPPED,
    SIM_DONE,
};

struct sim_block {
    struct sim_index index, size, grid;
    char *shared;
    /* How many threads met at the last barrier, and how many of them offered a true value. */
    unsigned voters, votes;
};

/* The threads of a block lie side by side, so a lane finds its peers from its own address. */
struct sim_thread {
    struct sim_index index;
    enum sim_state state;
    struct sim_block *block;
    unsigned lane;
    /* Into a warp barrier: the lanes to wait for. Out of it: the lanes that came. */
    unsigned lanes;
    /* Two copies, because a lane may reach its next barrier before its peers have read this one. */
    unsigned long long offered, published;
    unsigned long long spent_ns;
};

struct sim_parameter {
    unsigned offset, size;
};

struct sim_kernel {
    const char *name;
    void (*invoke)(const char *arguments);
    const struct sim_parameter *parameters;
    unsigned parameter_count;
    /* 0 without __launch_bounds__. */
    unsigned max_threads;
    unsigned static_shared;
};

/* The driver's loader binds these. An image's entry point is its array of kernels, which ends with
 * one that has no name. */
__attribute__((const)) struct sim_thread *sim_self(void);
void sim_yield(void);

#endif
