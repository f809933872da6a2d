/* A rule's `key`, or its default, read into a plan. */
#ifndef KTUNE_POLICY_LOAD_READ_KEY_H
#define KTUNE_POLICY_LOAD_READ_KEY_H

#include "policy/key.h"
#include "policy/parse/operand.h"

/* Comes after the rule's other expressions, since the default key depends on what they use. */
int read_key(const struct reader *reader, const struct node *rule,
             const struct vocabulary *vocabulary, const struct key_plan **result);

#endif
