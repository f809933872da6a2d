/* Expressions compiled from their text. */
#ifndef KTUNE_POLICY_PARSE_EXPRESSION_PARSER_H
#define KTUNE_POLICY_PARSE_EXPRESSION_PARSER_H

#include "policy/key.h"
#include "policy/parse/operand.h"

/* The policy keeps the result. A null node gives null. */
int expression_parse(const struct reader *reader, const struct node *node,
                     const struct vocabulary *vocabulary, const struct expression **expression);

/* An entry of `key`, which may be bucket(n). Then the part's expression computes n. For a
 * floating-point argument it gives the bits. The part gets no name. */
int expression_parse_key_entry(const struct reader *reader, const struct node *node,
                               const struct vocabulary *vocabulary, struct key_part *part);

/* The value of an expression without names. */
int expression_parse_constant(const struct reader *reader, const struct node *node, int64_t *value);

bool expression_is_function(const char *word);

#endif
