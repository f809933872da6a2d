/* The policy that `ktune init` writes for a profile. */
#ifndef KTUNE_CLI_INIT_WRITE_POLICY_H
#define KTUNE_CLI_INIT_WRITE_POLICY_H

#include "preload/cli/init/choose_rules.h"

#include <stdio.h>

int write_policy(FILE *stream, const struct rule_choices *choices,
                 const struct profile_totals *totals, struct error *error);

#endif
