/* How a file came into a policy, and what that demands of its rules. */
#ifndef KTUNE_POLICY_LOAD_ORIGIN_H
#define KTUNE_POLICY_LOAD_ORIGIN_H

#include "policy/match.h"
#include "policy/yaml/node.h"

/* It is kept with the policy. The list of policies is one without a path and an includer. */
struct origin {
    const char *path;
    const char *directory;
    bool is_shipped;
    bool is_automatic;
    unsigned depth;
    const char *const *for_kernels;
    size_t for_kernel_count;
    const struct origin *includer;
};

/* Null when out of memory. */
struct origin *origin_new(const struct reader *reader, const struct origin *includer);

/* An entry of `include` is a file's name, or a map of that and `for_kernels`. */
int origin_read_include(const struct reader *reader, const struct node *entry,
                        struct origin *origin, const struct node **name);

/* Whether the origin's own `for_kernels` has a pattern for the kernel. */
bool origin_is_for(const struct origin *origin, const struct kernel_names *names);

/* Under `for_kernels`, a rule may ask for nothing that is settled before its file is read. */
int origin_check_rule(const struct reader *reader, const struct origin *origin,
                      const struct node *map, const struct rule *rule);

#endif
