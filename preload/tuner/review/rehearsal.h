/* A real tuning of a tiny kernel, with the ktune program as the application and the library
 * preloaded. It has a policy and a cache of its own. */
#ifndef KTUNE_TUNER_REVIEW_REHEARSAL_H
#define KTUNE_TUNER_REVIEW_REHEARSAL_H

#include "policy/error.h"

/* Makes `ktune doctor` the application. The GPU's ordinal follows it. */
#define REHEARSAL_WORD "internal-application"

int rehearsal_run(unsigned ordinal, unsigned seconds, struct error *error);

_Noreturn void rehearsal_act(unsigned ordinal);

#endif
