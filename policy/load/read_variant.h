/* A rule's `variants`. */
#ifndef KTUNE_POLICY_LOAD_READ_VARIANT_H
#define KTUNE_POLICY_LOAD_READ_VARIANT_H

#include "policy/parse/operand.h"

#define VARIANT_MAX_COUNT 512

/* Comes after the rule's arguments and what it says of its buffers. `map` is the rule's. */
int read_variants(const struct reader *reader, const struct node *map,
                  const struct vocabulary *vocabulary, struct rule *rule);

/* The rule's `reference`, which is read like a variant. */
int read_reference(const struct reader *reader, const struct node *map,
                   const struct vocabulary *vocabulary, struct rule *rule);

#endif
