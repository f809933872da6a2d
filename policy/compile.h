/* Expressions compiled from their text. */
#ifndef KTUNE_POLICY_COMPILE_H
#define KTUNE_POLICY_COMPILE_H

#include "policy/operand.h"

/* The policy keeps the result. A null node gives null. */
int compile_expression(const struct reader *reader, const struct node *node,
                       const struct vocabulary *vocabulary, const struct expression **expression);

/* An entry of `key`, which may be bucket(n). Then the expression computes n. */
int compile_key_entry(const struct reader *reader, const struct node *node,
                      const struct vocabulary *vocabulary, const struct expression **expression,
                      bool *is_bucket);

/* The value of an expression without names. */
int compile_constant(const struct reader *reader, const struct node *node, int64_t *value);

bool compile_is_function(const char *word);

#endif
