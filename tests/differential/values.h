/* Seeded values for scalars and buffers, with many from the edges of each type. */
#ifndef KTUNE_DIFFERENTIAL_VALUES_H
#define KTUNE_DIFFERENTIAL_VALUES_H

#include "tests/differential/random.h"
#include "tests/differential/test_kernel.h"

/* The bits of a value. It is never a signalling NaN. */
uint64_t values_choose(struct random *random, enum type type);

void values_fill(struct random *random, enum type type, unsigned char *bytes, size_t size);

#endif
