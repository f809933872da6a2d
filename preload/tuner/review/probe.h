/* Asks the driver in a child with a time limit, since a driver in trouble may hang or crash. */
#ifndef KTUNE_TUNER_REVIEW_PROBE_H
#define KTUNE_TUNER_REVIEW_PROBE_H

#include "policy/error.h"
#include "preload/common/record.h"

/* Runs in the child, and fills the answer. */
typedef int probe_body(const void *argument, json_object *answer, struct error *error);

/* Gives the answer, which has `failure` if the body failed or did not end in time. */
json_object *probe_run(probe_body *body, const void *argument, unsigned seconds);

/* The child's part, for a body that has gone on in another program. */
_Noreturn void probe_answer(probe_body *body, const void *argument);

/* Fills `driver`, but does not start it. */
int probe_load_driver(struct error *error);

/* A body. It answers with the driver's `path` and `version` once that is loaded, and with `gpus`,
 * each with `name`, `cc`, `sms`, `mps` and `compute_mode`. */
probe_body probe_machine;

#endif
