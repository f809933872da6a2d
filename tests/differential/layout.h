/* Decides which buffers share an allocation, which overlap, and how each is aligned. */
#ifndef KTUNE_DIFFERENTIAL_LAYOUT_H
#define KTUNE_DIFFERENTIAL_LAYOUT_H

#include "tests/differential/input.h"

/* A seed for each of the choices, so that one can change while the others stay. */
struct layout_seeds {
    uint64_t allocations;
    unsigned sharing_percent;
    uint64_t overlap;
    unsigned overlap_percent;
    uint64_t alignments[MOST_BUFFERS]; /* 0 is as aligned as an allocation. */
};

/* Sets the input's buffers, allocations and regions, from its pitch. */
void layout_make(struct input *input, const struct test_kernel *kernel,
                 const struct placement *placement, const struct layout_seeds *seeds);

#endif
