/* The copies of a rule that its `for` asks for. */
#ifndef KTUNE_POLICY_LOAD_REPEAT_H
#define KTUNE_POLICY_LOAD_REPEAT_H

#include "policy/base/name_table.h"
#include "policy/yaml/list.h"

#define REPEAT_MAX_LISTS 8

/* A copy takes one map from each list. A rule without `for` has no lists, and one copy. */
struct repeat {
    const struct node *rule;
    const struct name_table *definitions; /* Whose names `for` cannot take. */
    struct list lists[REPEAT_MAX_LISTS];
    size_t chosen[REPEAT_MAX_LISTS];
    size_t list_count;
};

/* Starts at the first copy. */
int repeat_begin(const struct reader *reader, const struct node *rule,
                 const struct name_table *definitions, struct repeat *repeat);

/* The last list changes fastest. False after the last copy. */
bool repeat_next(struct repeat *repeat);

/* The present copy, in scratch memory. Its `for` is one map, of the names and values that it took.
 * Other $NAMEs are left for params. */
int repeat_copy(const struct reader *reader, const struct repeat *repeat, const struct node **copy);

/* Adds to the reader's error which copy it is about, unless that is the first. */
void repeat_explain(const struct reader *reader, const struct repeat *repeat);

#endif
