/* Where a variant's code comes from: its `source`, `kernel` and `options`. */
#ifndef KTUNE_POLICY_SOURCE_H
#define KTUNE_POLICY_SOURCE_H

#include "policy/node.h"
#include "policy/policy.h"

/* Comes after the variant's params. `directory` is the rule's. */
int source_read(const struct reader *reader, const struct node *map, const char *directory,
                struct variant *variant);

#endif
