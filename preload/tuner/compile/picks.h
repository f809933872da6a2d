/* Chooses candidates to compile without a launch. Most combinations of a space may be excluded by
 * `when` and need not compile, so launches are made up until some are admitted. The same policy
 * always gets the same picks. */
#ifndef KTUNE_TUNER_COMPILE_PICKS_H
#define KTUNE_TUNER_COMPILE_PICKS_H

#include "policy/candidate.h"

#define PICKS_MOST_WANTED 64

struct pick {
    struct candidate candidate;
    int64_t cc;
};

struct picks {
    /* Those for the preferred architecture come first, and then one for each other that admits any.
     */
    struct pick *items;
    size_t count;
    size_t preferred_count;
    bool are_admitted; /* Else no made-up launch admits any, and they are taken blindly. */
    bool are_all;      /* The variant has no other candidates. */
};

/* Fails only when out of memory. The caller frees the items. */
int picks_choose(struct picks *picks, const struct rule *rule, const struct variant *variant,
                 int64_t preferred_cc, size_t wanted);

#endif
