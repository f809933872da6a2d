/* A rule's `buffer_lists`. */
#ifndef KTUNE_POLICY_LOAD_READ_BUFFER_LISTS_H
#define KTUNE_POLICY_LOAD_READ_BUFFER_LISTS_H

#include "policy/parse/operand.h"

int read_buffer_lists(const struct reader *reader, const struct node *rule,
                      const struct vocabulary *vocabulary, struct signature *signature);

#endif
