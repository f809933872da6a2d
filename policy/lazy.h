/* Policies whose includes with `for_kernels` are read only once a kernel needs them. Nothing here
 * takes a lock: threads that race may each read a file, and all then use the first one's rules. */
#ifndef KTUNE_POLICY_LAZY_H
#define KTUNE_POLICY_LAZY_H

#include "policy/match.h"

/* As policy_new, but `rules` lacks the rules of those includes. None of them loads early. */
struct policy *lazy_policy_new(const char *list, const struct policy_places *places,
                               struct error *error);

/* Both count an include that has not been read as one that has rules. */
bool lazy_has_rules(const struct policy *policy);
bool lazy_has_automatic_rules(const struct policy *policy);

enum lazy_field {
    LAZY_MATCH,
    LAZY_RESEMBLES
};

/* As match_find_rules, for the whole policy. The rules live as long as it does. An include with an
 * error is not read again, and gives that error for each of its kernels. */
int lazy_find_rules(const struct policy *policy, enum lazy_field field,
                    const struct kernel_names *names, struct rule_list *found, struct error *error);

#endif
