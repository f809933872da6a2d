/* A rule's `for`: one copy of the rule for each map, with its $NAMEs replaced. */
#ifndef KTUNE_POLICY_REPEAT_H
#define KTUNE_POLICY_REPEAT_H

#include "policy/node.h"

/* The copy is in scratch memory. Other $NAMEs are left for params. */
int repeat_rule(const struct reader *reader, const struct node *rule, const struct node *names,
                const struct node **copy);

#endif
