/* The supervisor's hold on its worker, which it replaces after a fault or a hang. */
#ifndef KTUNE_TUNER_SUPERVISOR_SANDBOX_H
#define KTUNE_TUNER_SUPERVISOR_SANDBOX_H

#include "preload/tuner/job.h"
#include "preload/tuner/protocol.h"

struct sandbox {
    const struct job *job;
    struct channel channel;
    pid_t worker; /* Or 0. */
    bool is_ready;
    bool ran_cooperative; /* This worker has. */
    bool had_accident;    /* Some worker has failed through no fault of its candidate. */
    double original_us;   /* Rough; known once a worker has been ready. */
    bool uniform_inputs;  /* Likewise. */
};

/* Starts a worker if there is none, and does not wait for it. */
int sandbox_start(struct sandbox *sandbox, double deadline, struct error *error);

/* Has a worker carry the order out. The answer needs clearing either way. A deadline that passes
 * gives STATUS_SKIPPED. */
enum status sandbox_ask(struct sandbox *sandbox, const struct message *order, double deadline,
                        struct message *answer, struct error *error);

/* On return the worker's GPU memory is free. */
void sandbox_stop(struct sandbox *sandbox);

#endif
