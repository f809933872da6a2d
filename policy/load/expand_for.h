/* A rule's `for`: one copy of the rule for each map, with its $NAMEs replaced. */
#ifndef KTUNE_POLICY_LOAD_EXPAND_FOR_H
#define KTUNE_POLICY_LOAD_EXPAND_FOR_H

#include "policy/yaml/node.h"

/* The copy is in scratch memory. Other $NAMEs are left for params. */
int expand_for(const struct reader *reader, const struct node *rule, const struct node *names,
               const struct node **copy);

#endif
