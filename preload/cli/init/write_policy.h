/* The policy that `ktune init` writes for a profile. */
#ifndef KTUNE_CLI_INIT_WRITE_POLICY_H
#define KTUNE_CLI_INIT_WRITE_POLICY_H

#include "preload/cli/profile/totals.h"

#include <stdio.h>

#define WRITTEN_MAX_RULES 8

struct written_policy {
    struct written_rule {
        const struct kernel_totals *kernel;
        const char *obstacle; /* Why it is commented out, or null. */
    } rules[WRITTEN_MAX_RULES];
    size_t rule_count;
    size_t active_count;
};

/* Writes the policy, and says in `policy` what it holds. The totals have a timed launch. */
int write_policy(struct written_policy *policy, FILE *stream, const struct profile_totals *totals,
                 struct error *error);

#endif
