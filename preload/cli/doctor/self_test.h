/* A real tuning of a tiny kernel, with the ktune program as the application and the library
 * preloaded. It has a policy and a cache of its own. */
#ifndef KTUNE_CLI_DOCTOR_SELF_TEST_H
#define KTUNE_CLI_DOCTOR_SELF_TEST_H

#include "policy/base/error.h"

/* Makes `ktune doctor` the application. The GPU's ordinal follows it. */
#define SELF_TEST_WORD "internal-application"

int self_test_run(unsigned ordinal, unsigned seconds, struct error *error);

_Noreturn void self_test_launch(unsigned ordinal);

#endif
