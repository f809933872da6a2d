/* Finds out whether a launch's inputs are so even that a wrong index would not show. */
#ifndef KTUNE_TUNER_WORKER_UNIFORM_H
#define KTUNE_TUNER_WORKER_UNIFORM_H

#include "preload/tuner/worker/bench.h"

/* True if within every input all elements are equal, and some input has several. */
int uniform_check(struct bench *bench, bool *is_uniform, struct error *error);

#endif
