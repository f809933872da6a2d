/* Tests one kernel: runs the original and its candidates on each input, and compares all memory. */
#ifndef KTUNE_DIFFERENTIAL_COMPARISON_H
#define KTUNE_DIFFERENTIAL_COMPARISON_H

#include "tests/differential/original.h"

/* Gives -1 at the first failure, which the worker's progress then describes. `original` is kept
 * from one call to the next. */
int comparison_run(struct worker *worker, const struct test_kernel *kernel,
                   struct original *original, struct error *error);

#endif
