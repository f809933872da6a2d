/* Nodes read as the kind of value that a key takes. */
#ifndef KTUNE_POLICY_YAML_VALUE_H
#define KTUNE_POLICY_YAML_VALUE_H

#include "policy/base/number.h"
#include "policy/yaml/node.h"

/* One piece of text, not empty. */
int value_check_text(const struct reader *reader, const struct node *node);

/* `example` shows one in the message. */
int value_check_map(const struct reader *reader, const struct node *node, const char *example);

/* Every key of the map is one of `keys`, which ends with null. `what` is as "a key of a rule". */
int value_check_keys(const struct reader *reader, const struct node *map, const char *const *keys,
                     const char *what);

/* Every $NAME in the text is one of these. */
int value_check_mentions(const struct reader *reader, const struct node *node,
                         const char *const *names, size_t count);

/* No $NAME starts at that place in the node's text. */
int value_check_defined(const struct reader *reader, const struct node *node, const char *at);

/* The text has no typographic or full-width characters. */
int value_check_typography(const struct reader *reader, const struct node *node);

/* `expected` is as "a whole number". */
int value_check_number(const struct reader *reader, const struct node *node,
                       enum number_status status, const char *expected);

/* Each of these leaves the value as it is if the node is null. */

/* A copy that the policy keeps, fit for a line of a log. */
int value_string(const struct reader *reader, const struct node *node, const char **value);
int value_boolean(const struct reader *reader, const struct node *node, bool *value);
int value_positive(const struct reader *reader, const struct node *node, uint32_t *value);

/* An index into `words`, which ends with null. */
int value_choice(const struct reader *reader, const struct node *node, const char *const *words,
                 const char *what, int *value);

#endif
