/* Counts what was compared. It lies in memory that all workers share. */
#ifndef KTUNE_DIFFERENTIAL_TALLY_H
#define KTUNE_DIFFERENTIAL_TALLY_H

#include "tests/differential/input.h"

#include <stdatomic.h>

/* What a candidate really does. The transformations come first. */
enum trait {
    TRAIT_JOINED = TRANSFORM_COUNT,
    TRAIT_PACKED,
    TRAIT_COOPERATES, /* It restricts or merges a kernel whose threads are not independent. */
    TRAIT_READ_BACK,
    TRAIT_COUNT,
};

struct tally {
    atomic_ulong kernels, kernels_declined, kernels_skipped, kernels_miscompiled, kernels_too_slow;
    atomic_ulong candidates, plans_declined, candidates_skipped, candidates_fused;
    atomic_ulong traits[TRAIT_COUNT];
    atomic_ulong admitted[CHANGE_COUNT], refused[CHANGE_COUNT];
    atomic_ulong other_blocks;     /* Originals that also ran in other blocks. */
    atomic_ulong overlaps_offered; /* None on a GPU that is too old for it. */
    atomic_ulong failures;
};

void tally_print(const struct tally *tally);

/* The name of a trait that a long run must meet and this one has not, or null. */
const char *tally_missing(const struct tally *tally);

#endif
