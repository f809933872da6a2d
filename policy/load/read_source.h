/* Where a variant's code comes from: its `source`, `kernel` and `options`. */
#ifndef KTUNE_POLICY_LOAD_READ_SOURCE_H
#define KTUNE_POLICY_LOAD_READ_SOURCE_H

#include "policy/policy.h"
#include "policy/yaml/node.h"

/* Comes after the variant's params. `directory` is the rule's. */
int read_source(const struct reader *reader, const struct node *map, const char *directory,
                struct variant *variant);

/* `kernel` alone. */
int read_source_kernel(const struct reader *reader, const struct node *map,
                       struct variant *variant);

#endif
