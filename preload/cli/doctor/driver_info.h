/* Asks the driver in a child with a time limit, since a driver in trouble may hang or crash. */
#ifndef KTUNE_CLI_DOCTOR_DRIVER_INFO_H
#define KTUNE_CLI_DOCTOR_DRIVER_INFO_H

#include "policy/base/error.h"
#include "preload/common/record.h"

/* Runs in the child, and fills the answer. */
typedef int child_check(const void *argument, json_object *answer, struct error *error);

/* Gives the answer, which has `failure` if the body failed or did not end in time. */
json_object *check_in_child(child_check *body, const void *argument, unsigned seconds);

/* The child's part, for a body that has gone on in another program. */
_Noreturn void check_answer(child_check *body, const void *argument);

/* Fills `driver`, but does not start it. */
int probe_load_driver(struct error *error);

/* A body. It answers with the driver's `path` and `version` once that is loaded, and with `gpus`,
 * each with `name`, `cc`, `sms`, `mps` and `compute_mode`. */
child_check driver_info;

#endif
