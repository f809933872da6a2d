/* A variant's `params`: the names, and the values that its candidates choose from. */
#ifndef KTUNE_POLICY_PARAMS_H
#define KTUNE_POLICY_PARAMS_H

#include "policy/operand.h"

/* A null node gives one group without params. The vocabulary has the names that are taken. */
int params_read(const struct reader *reader, const struct node *node,
                const struct vocabulary *vocabulary, struct variant *variant);

/* -1 where the variant has no such param. */
int params_index(const struct variant *variant, const char *name, size_t length);

#endif
