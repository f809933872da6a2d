/* The supervisor's hold on its worker, which it replaces after a fault or a hang. */
#ifndef KTUNE_TUNER_SUPERVISOR_WORKER_CLIENT_H
#define KTUNE_TUNER_SUPERVISOR_WORKER_CLIENT_H

#include "preload/cache/decision.h"
#include "preload/common/process.h"
#include "preload/tuner/job.h"
#include "preload/tuner/supervisor/sharing.h"

/* Serves one job after another. */
struct worker_client {
    struct child worker; /* The next five are about it. */
    bool is_reused;      /* It has waited since an earlier job. */
    bool has_job;
    bool is_ready;
    bool ran_cooperative;
    bool saw_mismatch; /* That candidate may have written anywhere. */
    const struct job *job;
    json_object *write_only; /* For the request. Released when the job ends. */
    bool lists_pointers;     /* For the request, as is the next. */
    bool checks_pointers;
    json_object *pointers; /* What a worker has then listed. Released when the job ends. */
    struct gpu_allowance allowance;
    bool had_accident;   /* Some worker has failed through no fault of its candidate. */
    double original_us;  /* Rough; known once a worker has been ready. */
    size_t gpu_naming;   /* How many ways to make the GPU visible have failed. */
    bool after_is_lost;  /* Likewise. */
    bool uniform_inputs; /* Likewise. */
};

void worker_client_begin(struct worker_client *client, const struct job *job);

/* On return the job's GPU memory is free. The worker may stay for the next job. */
void worker_client_end(struct worker_client *client);

/* Waits until trials may take that much of the GPU. Gives how long it has waited. */
double worker_client_await_turn(struct worker_client *client, double gpu_ms);

/* Hands the job to a worker if none has it, and does not wait for that. */
int worker_client_start(struct worker_client *client, double deadline, struct error *error);

/* Has a worker carry the order out. The answer needs clearing either way. A deadline that passes
 * gives STATUS_SKIPPED. */
enum status worker_client_ask(struct worker_client *client, const struct message *order,
                              double deadline, struct message *answer, struct error *error);

/* After STATUS_NOT_REPRODUCED, sets `pointers`. That takes a new worker, since a fault ends a
 * context. */
void worker_client_list_pointers(struct worker_client *client, double deadline);

/* On return all the worker's GPU memory is free. Gives the signal that ended it, or 0. */
int worker_client_stop(struct worker_client *client);

#endif
