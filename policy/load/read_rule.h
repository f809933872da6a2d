/* One entry of `kernels`, read into a rule. */
#ifndef KTUNE_POLICY_LOAD_READ_RULE_H
#define KTUNE_POLICY_LOAD_READ_RULE_H

#include "policy/policy.h"
#include "policy/yaml/node.h"

/* The rule comes with its file and directory set. The map has been through `for`, if it has one. */
int read_rule(const struct reader *reader, const struct node *map, struct rule *rule);

#endif
