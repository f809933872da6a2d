/* A request from the library, read and checked. The supervisor and the worker each have one. */
#ifndef KTUNE_TUNER_JOB_H
#define KTUNE_TUNER_JOB_H

#include "policy/policy.h"
#include "preload/capture/request.h"

struct job {
    struct request request;
    struct capture capture;
    const struct rule *rule;
    struct kernel_names *names; /* The original's. */
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    struct scope scope; /* Of the application's launch. */
};

/* Takes the request over. The job needs clearing either way. */
int job_open(struct job *job, struct message request, struct error *error);
void job_clear(struct job *job);

#endif
