/* Compiles some candidates of each variant in a policy, to find sources that are broken.
 *
 * Tuning passes over a candidate that does not compile, so one such is only worth a warning. A
 * source is broken if none of its candidates compiles, on any architecture. */
#ifndef KTUNE_TUNER_COMPILE_SURVEY_H
#define KTUNE_TUNER_COMPILE_SURVEY_H

#include "policy/policy.h"
#include "preload/tuner/compile/nvrtc.h"

struct survey {
    const struct nvrtc *nvrtc;
    unsigned cc;      /* Tried first. */
    unsigned samples; /* For each variant; 0: fewer, the more variants there are. */

    size_t compiled;
    size_t failed;
    size_t variants_compiled; /* Those with a candidate that did. */
    bool found_broken;
};

/* The variants that have a source for NVRTC. */
size_t survey_count_variants(const struct policy *policy);

/* Fills the second half, and prints errors and warnings. Fails only when out of memory. */
int survey_run(struct survey *survey, const struct policy *policy);

#endif
