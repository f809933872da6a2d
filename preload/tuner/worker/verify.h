/* The three steps of verification. */
#ifndef KTUNE_TUNER_WORKER_VERIFY_H
#define KTUNE_TUNER_WORKER_VERIFY_H

#include "preload/tuner/worker/sandbox.h"

/* The original must reproduce the application's launch, and that launch must prove something. */
enum status verify_original(struct sandbox *sandbox, struct error *error);

/* From the trial state, a candidate must leave what the original leaves. */
enum status verify_candidate(struct sandbox *sandbox, const struct variant_launch *prepared,
                             double *us, struct error *error);

/* A winner must reproduce the application's launch too, and must not rely on zeros. */
enum status verify_winner(struct sandbox *sandbox, const struct variant_launch *prepared,
                          struct error *error);

/* The first of those checks alone: against the original, on the application's own data. */
enum status verify_on_real_data(struct sandbox *sandbox, const struct variant_launch *prepared,
                                double *us, struct error *error);

#endif
