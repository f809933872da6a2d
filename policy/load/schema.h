/* The keys that each level of a policy file may have. */
#ifndef KTUNE_POLICY_LOAD_SCHEMA_H
#define KTUNE_POLICY_LOAD_SCHEMA_H

#include "policy/yaml/node.h"

enum schema_level {
    SCHEMA_POLICY,
    SCHEMA_RULE,
    SCHEMA_VARIANT,
};

int schema_check(const struct reader *reader, const struct node *map, enum schema_level level);

#endif
