/* A candidate's scratch memory in the sandbox. Each entry lies between margins. */
#ifndef KTUNE_TUNER_WORKER_TRIAL_SCRATCH_H
#define KTUNE_TUNER_WORKER_TRIAL_SCRATCH_H

#include "preload/tuner/worker/sandbox.h"

struct trial_scratch {
    const struct variant *variant;
    uint64_t addresses[POLICY_MAX_SCRATCH];
    uint64_t bytes[POLICY_MAX_SCRATCH];
};

/* For a simplified variant that admits the launch. The memory is poisoned, since in the application
 * it holds what any other launch has left. */
int trial_scratch_prepare(struct trial_scratch *scratch, struct sandbox *sandbox,
                          const struct variant *variant, struct error *error);

/* STATUS_MISMATCH if the candidate has written into a margin. */
enum status trial_scratch_check(const struct trial_scratch *scratch, struct gpu_ops *ops,
                                struct error *error);

#endif
