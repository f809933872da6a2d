/* Deals the kernels out to worker processes, and replaces a worker that fails, dies or hangs. */
#ifndef KTUNE_DIFFERENTIAL_POOL_H
#define KTUNE_DIFFERENTIAL_POOL_H

#include "tests/differential/worker.h"

enum {
    MOST_JOBS = 256,
    STATUS_CANNOT_START = 2,
    STATUS_NO_GPU = 77,
};

/* Prints the tally, and gives the program's exit status. */
int pool_run(const struct settings *settings);

#endif
