/* The worker's one stream, and the tuner's own work on it.
 *
 * Work is only queued, and gives no result of its own: the first failure is kept, and the next
 * gpu_ops_finish reports it. A worker does not outlive a failure. */
#ifndef KTUNE_TUNER_WORKER_GPU_OPS_H
#define KTUNE_TUNER_WORKER_GPU_OPS_H

#include "preload/cuda/driver.h"
#include "preload/tuner/protocol.h"
#include "preload/tuner/worker/gpu_ops_types.h"

enum gpu_op {
    GPU_OP_COMPARE,
    GPU_OP_ERRORS,
    GPU_OP_EXPECT_ACTUAL,
    GPU_OP_MAGNITUDE,
    GPU_OP_FILL_PATTERN,
    GPU_OP_CHECK_PATTERN,
    GPU_OP_PERTURB,
    GPU_OP_NUDGE,
    GPU_OP_SWEEP,
    GPU_OP_GATE,
    GPU_OP_COUNT,
};

struct gpu_ops {
    CUstream stream;
    CUfunction functions[GPU_OP_COUNT];
    CUevent events[2 * PROTOCOL_MAX_SAMPLES];
    unsigned max_blocks;
    CUresult failure;
    double busy_us; /* An estimate of the GPU's time for the work that has been queued. */
    volatile uint64_t *gates_opened; /* In host memory that the GPU reads. */
    CUdeviceptr errors;              /* A struct errors. */
    CUdeviceptr slots;
    struct difference *differences; /* What gpu_ops_collect has fetched, by slot. */
    size_t slot_count;
    size_t slot_capacity;
};

/* The context is current. */
int gpu_ops_open(struct gpu_ops *ops, CUdevice device, struct error *error);
int gpu_ops_set_slots(struct gpu_ops *ops, size_t count, struct error *error);
void gpu_ops_note(struct gpu_ops *ops, CUresult result);
int gpu_ops_finish(struct gpu_ops *ops, struct error *error);

void gpu_ops_copy(struct gpu_ops *ops, uint64_t to, uint64_t from, uint64_t size);
void gpu_ops_fill(struct gpu_ops *ops, uint64_t address, unsigned char value, uint64_t size);
void gpu_ops_fill_pattern(struct gpu_ops *ops, uint64_t address, uint64_t size);
void gpu_ops_perturb(struct gpu_ops *ops, struct perturbation perturbation);
void gpu_ops_nudge(struct gpu_ops *ops, uint64_t address, uint64_t size);
void gpu_ops_sweep(struct gpu_ops *ops, uint64_t address, uint64_t size);

/* Later work does not start until the gate is opened, or that time has passed. */
void gpu_ops_close_gate(struct gpu_ops *ops, double microseconds);
void gpu_ops_open_gate(struct gpu_ops *ops);

/* Checks put their findings in a slot. Collecting finishes them, and empties the slots. */
void gpu_ops_compare(struct gpu_ops *ops, size_t slot, struct comparison comparison);
void gpu_ops_check_pattern(struct gpu_ops *ops, size_t slot, uint64_t address, uint64_t size);
void gpu_ops_find_magnitude(struct gpu_ops *ops, size_t slot, struct comparison comparison);
int gpu_ops_collect(struct gpu_ops *ops, struct error *error);

static inline bool gpu_ops_found(const struct gpu_ops *ops, size_t slot)
{
    return ops->differences[slot].first != UINT64_MAX;
}

/* The bits of the largest finite absolute value among all that was searched for this slot. */
static inline uint64_t gpu_ops_magnitude(const struct gpu_ops *ops, size_t slot)
{
    return ~ops->differences[slot].first;
}

/* Waits for the result. */
int gpu_ops_measure_errors(struct gpu_ops *ops, struct comparison comparison, struct errors *errors,
                           struct error *error);

/* Overwrites the expected values with the actual ones, where those are finite and these are not
 * poison. */
void gpu_ops_expect_actual(struct gpu_ops *ops, struct comparison comparison);

/* Waits for up to eight bytes. */
uint64_t gpu_ops_read(struct gpu_ops *ops, uint64_t address, size_t size);

#endif
