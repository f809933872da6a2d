/* A variant's `params`: the names, and the values that its candidates choose from. */
#ifndef KTUNE_POLICY_LOAD_READ_PARAMS_H
#define KTUNE_POLICY_LOAD_READ_PARAMS_H

#include "policy/parse/operand.h"

/* A null node gives one group without params. The vocabulary has the names that are taken. */
int read_params(const struct reader *reader, const struct node *node,
                const struct vocabulary *vocabulary, struct variant *variant);

/* What a new name would hide, as "an argument"; or null. */
const char *read_params_find_hidden(const struct vocabulary *vocabulary, const char *name);

#endif
