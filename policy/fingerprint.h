/* A hash of what a rule means, so that the ways to spell one thing all give the same. */
#ifndef KTUNE_POLICY_FINGERPRINT_H
#define KTUNE_POLICY_FINGERPRINT_H

#include "policy/policy.h"

uint64_t fingerprint_rule(const struct rule *rule);

#endif
