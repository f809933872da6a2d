/* A request from the library, read and checked. The supervisor and the worker each have one. */
#ifndef KTUNE_TUNER_JOB_H
#define KTUNE_TUNER_JOB_H

#include "policy/match.h"
#include "preload/capture/capture.h"
#include "preload/common/channel.h"

struct job {
    struct message request;
    struct capture capture;
    const struct rule *rule;
    struct kernel_names *names; /* The original's. */
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    struct scope scope; /* Of the application's launch. */
};

/* Takes the request over. The job needs clearing either way. */
int job_open(struct job *job, struct message request, struct error *error);
void job_clear(struct job *job);

/* Its snapshot is in a capture's file, and no application waits. */
static inline bool job_is_from_file(const struct job *job)
{
    return record_get(job->request.record, "snapshot_offset") != NULL;
}

#endif
