/* The policy that `ktune init` writes for a profile. */
#ifndef KTUNE_LAUNCHER_DRAFT_H
#define KTUNE_LAUNCHER_DRAFT_H

#include "preload/tuner/launcher/census.h"

#include <stdio.h>

#define DRAFT_MAX_RULES 8

struct draft {
    struct draft_rule {
        const struct census_kernel *kernel;
        const char *obstacle; /* Why it is commented out, or null. */
    } rules[DRAFT_MAX_RULES];
    size_t rule_count;
    size_t active_count;
};

/* Writes the policy, and says in `draft` what it holds. The census has a timed launch. */
int draft_write(struct draft *draft, FILE *stream, const struct census *census,
                struct error *error);

#endif
