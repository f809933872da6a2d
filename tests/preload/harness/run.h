/* Carries out one run of an example in the working directory. */
#ifndef KTUNE_TESTS_RUN_H
#define KTUNE_TESTS_RUN_H

#include "tests/preload/harness/example.h"

/* Where it does not, this prints why, with the run's streams and trace. */
bool run_passes(const struct run *run);

#endif
