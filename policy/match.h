/* The names by which a policy can know a kernel, and patterns matched against them. */
#ifndef KTUNE_POLICY_MATCH_H
#define KTUNE_POLICY_MATCH_H

#include "policy/base/arena.h"
#include "policy/policy.h"

struct kernel_names;

/* Copies both. For a C name, the demangled one is the symbol. Null when out of memory. */
struct kernel_names *kernel_names_new(const char *symbol, const char *demangled);
void kernel_names_free(struct kernel_names *names);

/* Without return type, namespaces and parameters: "blur", and "blur<unsigned int, 4>" as source
 * code would spell it. The two are equal for a function that is no template. */
const char *kernel_names_plain(const struct kernel_names *names);
const char *kernel_names_instance(const struct kernel_names *names);

/* With * and ?, and otherwise byte for byte. */
bool match_wildcards(const char *pattern, const char *text);

bool match_pattern(const char *pattern, const struct kernel_names *names);

/* By `match` alone: `code`, `args` and `when` are the caller's to check. */
bool match_rule(const struct rule *rule, const struct kernel_names *names);

/* By `resembles`. */
bool match_lookalike(const struct rule *rule, const struct kernel_names *names);

/* Makes the indexes of a policy that has its rules. Fails only when out of memory. */
int match_index_policy(struct policy *policy, struct arena *arena);

/* Starts as {0}. Its owner frees the items. */
struct rule_list {
    const struct rule **items;
    size_t count;
};

/* Fails only when out of memory. */
int rule_list_add(struct rule_list *list, const struct rule *rule);

/* Gives the rules that have a matching pattern in the index, in the policy's order, and looks only
 * at patterns that start as a name does. Fails only when out of memory. */
int match_find_rules(const struct pattern_index *index, const struct kernel_names *names,
                     struct rule_list *found);

#endif
