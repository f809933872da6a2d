/* Makes a legal kernel without races from a seed. Its results are the same under any order of the
 * threads, and the same on the host as on a GPU. */
#ifndef KTUNE_DIFFERENTIAL_GENERATOR_H
#define KTUNE_DIFFERENTIAL_GENERATOR_H

#include "tests/differential/test_kernel.h"

void generator_make(struct test_kernel *kernel, uint64_t seed);

#endif
