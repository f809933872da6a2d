/* The supervisor's hold on its worker, which it replaces after a fault or a hang. */
#ifndef KTUNE_TUNER_SUPERVISOR_SANDBOX_H
#define KTUNE_TUNER_SUPERVISOR_SANDBOX_H

#include "preload/tuner/job.h"
#include "preload/tuner/protocol.h"

/* Serves one job after another. */
struct sandbox {
    struct channel channel;
    pid_t worker;    /* Or 0. The next five are about it. */
    bool is_veteran; /* It has waited since an earlier job. */
    bool has_job;
    bool is_ready;
    bool ran_cooperative;
    bool saw_mismatch; /* That candidate may have written anywhere. */
    const struct job *job;
    bool had_accident;   /* Some worker has failed through no fault of its candidate. */
    double original_us;  /* Rough; known once a worker has been ready. */
    bool uniform_inputs; /* Likewise. */
};

void sandbox_begin(struct sandbox *sandbox, const struct job *job);

/* On return the job's GPU memory is free. The worker may stay for the next job. */
void sandbox_end(struct sandbox *sandbox);

/* Hands the job to a worker if none has it, and does not wait for that. */
int sandbox_start(struct sandbox *sandbox, double deadline, struct error *error);

/* Has a worker carry the order out. The answer needs clearing either way. A deadline that passes
 * gives STATUS_SKIPPED. */
enum status sandbox_ask(struct sandbox *sandbox, const struct message *order, double deadline,
                        struct message *answer, struct error *error);

/* On return all the worker's GPU memory is free. */
void sandbox_stop(struct sandbox *sandbox);

#endif
