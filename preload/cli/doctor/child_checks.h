/* The checks that use the driver. Each has a child with a time limit, since a driver in trouble may
 * hang or crash. */
#ifndef KTUNE_CLI_DOCTOR_CHILD_CHECKS_H
#define KTUNE_CLI_DOCTOR_CHILD_CHECKS_H

#include "preload/cli/ask_child.h"

/* As ask_child, with the advice of `ktune doctor`. */
json_object *check_in_child(child_body *body, const void *argument, unsigned seconds);

/* A body. It answers with the driver's `path` and `version` once that is loaded, and with `gpus`,
 * each with `name`, `cc`, `sms`, `compute_mode` and any `obstacle`. */
child_body driver_info;

/* Makes `ktune doctor` the application. The GPU's ordinal follows it. */
#define SELF_TEST_WORD "internal-application"

int self_test_run(unsigned ordinal, unsigned seconds, struct error *error);

_Noreturn void self_test_launch(unsigned ordinal);

#endif
