/* Runs a kernel's grid on the calling thread, and works out what it costs. */
#ifndef KTUNE_SIM_EXECUTOR_H
#define KTUNE_SIM_EXECUTOR_H

#include "tests/sim/driver/fiber.h"
#include "tests/sim/shim/sim_abi.h"

#include <cuda.h>

struct sim_grid {
    void (*invoke)(const char *arguments);
    struct sim_index size, block_size;
    /* The room for all of the module's __shared__ variables. */
    size_t shared_size;
    size_t stack_limit;
    bool cooperative;
};

/* Room for the blocks that run together, kept from one launch to the next. Zero is empty. */
struct sim_executor {
    struct sim_fiber_stack stack;
    struct sim_thread *threads;
    struct sim_fiber *fibers;
    struct sim_block *blocks;
    char *shared;
    size_t thread_capacity, block_capacity, shared_capacity;
};

/* For kernels. A host build's frames say nothing of a GPU's, so a kernel states its need. */
void sim_need_stack(size_t bytes);

size_t sim_index_volume(struct sim_index size);

CUresult sim_executor_run(struct sim_executor *executor, const struct sim_grid *grid,
                          const char *arguments, uint64_t *cost_ns);
void sim_executor_free(struct sim_executor *executor);

#endif
