/* Puts values in the place of $NAME and ${NAME}, in all the text of a tree of nodes. */
#ifndef KTUNE_POLICY_YAML_SUBSTITUTE_H
#define KTUNE_POLICY_YAML_SUBSTITUTE_H

#include "policy/base/name_table.h"
#include "policy/yaml/node.h"

#define SUBSTITUTE_MAX_DEPTH 64
#define DEFINITION_MAX_PARAMETERS 16

/* An entry of `define`, or of a map in `for`. */
struct definition {
    const struct node *key;
    const struct node *value;
    const char *const *parameters; /* Ends with null. */
    size_t parameter_count;
};

/* A rule goes through both of these, in this order. Each takes a table of struct definition, and
 * leaves the names that are not in it. What is new in the copy is in scratch memory. */
int substitute_definitions(const struct reader *reader, const struct name_table *definitions,
                           const struct node *node, const struct node **copy);

/* This one leaves the value of `for` as it is, and refuses a `<<` that is still unresolved. */
int substitute_repeat(const struct reader *reader, const struct name_table *values,
                      const struct node *rule, const struct node **copy);

#endif
