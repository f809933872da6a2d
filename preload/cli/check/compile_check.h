/* Compiles some candidates of each variant in a policy, to find sources that are broken.
 *
 * Tuning passes over a candidate that does not compile, so one such is only worth a warning. A
 * source is broken if none of its candidates compiles, on any architecture. */
#ifndef KTUNE_CLI_CHECK_COMPILE_CHECK_H
#define KTUNE_CLI_CHECK_COMPILE_CHECK_H

#include "policy/policy.h"
#include "preload/tuner/compile/build.h"

struct compile_check {
    struct builder *builder; /* It has an NVRTC. */
    unsigned cc;             /* Tried first. */
    unsigned sample_count;   /* For each variant; 0: fewer, the more variants there are. */

    size_t compiled;
    size_t compiled_by_nvcc; /* Some of those. */
    size_t failed;
    size_t variants_compiled; /* Those with a candidate that did. */
    bool found_broken;
};

/* The variants that have a source to compile. */
size_t compile_check_count_variants(const struct policy *policy);

/* Such variants need NVRTC too, but have no source before the application runs. */
bool compile_check_has_recompiling(const struct policy *policy);

/* Fills the second half, and prints errors and warnings. Fails only when out of memory. */
int compile_check_run(struct compile_check *check, const struct policy *policy);

#endif
