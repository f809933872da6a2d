/* NVIDIA's compilers get about one generated kernel in a thousand wrong, with no help from ktune.
 * Such an original may have races, and says nothing about its candidates. */
#ifndef KTUNE_DIFFERENTIAL_MISCOMPILATION_H
#define KTUNE_DIFFERENTIAL_MISCOMPILATION_H

#include "tests/differential/worker.h"

/* Whether the source of a generated kernel gives other results on this input with optimisation
 * than without. Nothing of the PTX compiler takes part. */
bool miscompilation_shows(struct worker *worker, const struct test_kernel *kernel,
                          struct input *input);

#endif
