/* Lists, which a policy may write as YAML's own, as one value, or as text with commas. */
#ifndef KTUNE_POLICY_YAML_LIST_H
#define KTUNE_POLICY_YAML_LIST_H

#include "policy/yaml/node.h"

struct list {
    const struct node **items;
    size_t count;
};

enum list_flags {
    LIST_SPLIT = 1,  /* Text is split at the commas outside brackets. */
    LIST_ANGLES = 2, /* < and > are brackets, not comparisons. */
};

/* The items of a list, or else the node as a list of one. */
int list_of_nodes(const struct reader *reader, const struct node *node, struct list *list);

/* The same for items that are text and not empty. What YAML cut at a comma inside brackets, as in
 * [min(a, b), 1], is joined again. A null node gives an empty list. */
int list_of_texts(const struct reader *reader, const struct node *node, unsigned flags,
                  struct list *list);

/* Joins the values of a map in braces that YAML cut in that way, as in {out: min(a, b)}. */
int list_mend_map(const struct reader *reader, struct node *map);

/* One text of the pieces, with commas between them. Null when out of memory. */
const struct node *list_join(const struct reader *reader, const struct node **pieces, size_t count);

int list_add(const struct reader *reader, struct list *list, const struct node *item);

#endif
