/* Runs a candidate in the sandbox, for a bounded time. A null binding is the original. */
#ifndef KTUNE_TUNER_WORKER_TRIAL_H
#define KTUNE_TUNER_WORKER_TRIAL_H

#include "preload/tuner/worker/sandbox.h"

/* Once, from that state. The time is rough, since it includes the launch's way to the GPU. */
enum status trial_run(struct sandbox *sandbox, const struct variant_launch *prepared,
                      enum memory_state state, double *us, struct error *error);

/* From the application's own data, so many of a candidate's `launches`, and then the original. */
enum status trial_run_interrupted(struct sandbox *sandbox, const struct variant_launch *prepared,
                                  size_t launch_count, struct error *error);

/* Takes up to PROTOCOL_MAX_SAMPLES times, each from the trial state. */
enum status trial_time(struct sandbox *sandbox, const struct variant_launch *prepared,
                       size_t samples, double *us, struct error *error);

/* The same for chains of launches with nothing between them. Each time is one launch's share. */
enum status trial_time_chains(struct sandbox *sandbox, const struct variant_launch *prepared,
                              size_t samples, double *us, struct error *error);

/* The least time of a few launches that each start from the previous one's results. */
enum status trial_repeat(struct sandbox *sandbox, const struct variant_launch *prepared, double *us,
                         struct error *error);

#endif
