/* Carries out one run of an example in the working directory. */
#ifndef KTUNE_TESTS_RUN_H
#define KTUNE_TESTS_RUN_H

#include "tests/preload/harness/example.h"

/* Where it does not, this prints why, with the run's streams and trace. `known_launches` is what
 * the simulated driver listed for this run with the trace, or null. The new list replaces it, and
 * the caller frees the last one. */
bool run_passes(const struct run *run, bool traced, char **known_launches);

#endif
