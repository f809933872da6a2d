/* Chooses candidates to compile without a launch. Most combinations of a space may be excluded by
 * `when` and need not compile, so launches are made up until some are admitted. The same policy
 * always gets the same ones. */
#ifndef KTUNE_CLI_CHECK_SAMPLE_CANDIDATES_H
#define KTUNE_CLI_CHECK_SAMPLE_CANDIDATES_H

#include "policy/candidate.h"

#define SAMPLE_CANDIDATES_MAX 64

struct sample_candidate {
    struct candidate candidate;
    struct constant_values constants;
    int64_t cc;
};

struct sample_candidates {
    /* Those for the preferred architecture come first, and then one for each other that admits any.
     */
    struct sample_candidate *items;
    size_t count;
    size_t preferred_count;
    bool are_admitted; /* Else no made-up launch admits any, and they are taken blindly. */
    bool are_all;      /* The variant has no other candidates. */
};

/* Fails only when out of memory. The caller frees the items. */
int sample_candidates_choose(struct sample_candidates *samples, const struct rule *rule,
                             const struct variant *variant, int64_t preferred_cc, size_t wanted);

#endif
