/* YAML's merge key, `<<`. */
#ifndef KTUNE_POLICY_YAML_MERGE_H
#define KTUNE_POLICY_YAML_MERGE_H

#include "policy/yaml/node.h"

/* Puts the entries of the maps under `<<` in its place. If one of them is still a $NAME, the key
 * stays for a later call, or with `is_last` that is an error. */
int merge_map(const struct reader *reader, struct node *map, bool is_last);

#endif
