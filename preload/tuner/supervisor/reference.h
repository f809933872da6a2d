/* A rule's `reference`, which is compiled only once a worker asks for it. */
#ifndef KTUNE_TUNER_SUPERVISOR_REFERENCE_H
#define KTUNE_TUNER_SUPERVISOR_REFERENCE_H

#include "preload/tuner/compile/build.h"
#include "preload/tuner/supervisor/worker_client.h"

/* As worker_client_ask, but gives the worker the reference if it needs that for the order. */
enum status reference_ask(struct builder *builder, struct worker_client *client,
                          const struct message *order, double deadline, struct message *answer,
                          struct error *error);

#endif
