/* One entry of `kernels`, read into a rule. */
#ifndef KTUNE_POLICY_RULE_H
#define KTUNE_POLICY_RULE_H

#include "policy/node.h"
#include "policy/policy.h"

/* The rule comes with its file and directory set. The map has been through `for`, if it has one. */
int rule_read(const struct reader *reader, const struct node *map, struct rule *rule);

#endif
