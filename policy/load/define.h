/* The entries of `define`, read into a table of struct definition. */
#ifndef KTUNE_POLICY_LOAD_DEFINE_H
#define KTUNE_POLICY_LOAD_DEFINE_H

#include "policy/yaml/substitute.h"

/* Adds to the table, in scratch memory. A name that is there already is an error. */
int define_read(const struct reader *reader, const struct node *map, struct name_table **table);

#endif
