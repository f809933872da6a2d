/* Checks a winner that is in use against the original, on another launch. */
#ifndef KTUNE_TUNER_SUPERVISOR_AUDIT_H
#define KTUNE_TUNER_SUPERVISOR_AUDIT_H

#include "preload/tuner/compile/build.h"
#include "preload/tuner/supervisor/worker_client.h"

/* `winner` is the request's second message. Gives the record of the decision. */
json_object *audit_run(const struct job *job, struct message *winner, struct builder *builder,
                       struct worker_client *client);

#endif
