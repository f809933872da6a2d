/* The worker's one stream, and the tuner's own work on it.
 *
 * Work is only queued, and gives no result of its own: the first failure is kept, and the next
 * toolbox_finish reports it. A worker does not outlive a failure. */
#ifndef KTUNE_TUNER_WORKER_TOOLBOX_H
#define KTUNE_TUNER_WORKER_TOOLBOX_H

#include "preload/common/driver.h"
#include "preload/tuner/kernels.h"
#include "preload/tuner/protocol.h"

enum tool {
    TOOL_COMPARE,
    TOOL_FILL_PATTERN,
    TOOL_CHECK_PATTERN,
    TOOL_PERTURB,
    TOOL_SWEEP,
    TOOL_GATE,
    TOOL_COUNT,
};

struct toolbox {
    CUstream stream;
    CUfunction tools[TOOL_COUNT];
    CUevent events[2 * PROTOCOL_MAX_SAMPLES];
    unsigned max_blocks;
    CUresult failure;
    volatile uint64_t *gates_opened; /* In host memory that the GPU reads. */
    CUdeviceptr slots;
    struct finding *findings; /* What toolbox_collect has fetched, by slot. */
    size_t slot_count;
    size_t slot_capacity;
};

/* The context is current. */
int toolbox_open(struct toolbox *toolbox, CUdevice device, struct error *error);
int toolbox_set_slots(struct toolbox *toolbox, size_t count, struct error *error);
void toolbox_note(struct toolbox *toolbox, CUresult result);
int toolbox_finish(struct toolbox *toolbox, struct error *error);

void toolbox_copy(struct toolbox *toolbox, uint64_t to, uint64_t from, uint64_t size);
void toolbox_fill(struct toolbox *toolbox, uint64_t address, unsigned char value, uint64_t size);
void toolbox_fill_pattern(struct toolbox *toolbox, uint64_t address, uint64_t size);
void toolbox_perturb(struct toolbox *toolbox, struct perturbation perturbation);
void toolbox_sweep(struct toolbox *toolbox, uint64_t address, uint64_t size);

/* Later work does not start until the gate is opened, or that time has passed. */
void toolbox_close_gate(struct toolbox *toolbox, double microseconds);
void toolbox_open_gate(struct toolbox *toolbox);

/* Checks put their findings in a slot. Collecting finishes them, and empties the slots. */
void toolbox_compare(struct toolbox *toolbox, size_t slot, struct comparison comparison);
void toolbox_check_pattern(struct toolbox *toolbox, size_t slot, uint64_t address, uint64_t size);
int toolbox_collect(struct toolbox *toolbox, struct error *error);

static inline bool toolbox_found(const struct toolbox *toolbox, size_t slot)
{
    return toolbox->findings[slot].first != UINT64_MAX;
}

/* Waits for up to eight bytes. */
uint64_t toolbox_read(struct toolbox *toolbox, uint64_t address, size_t size);

#endif
