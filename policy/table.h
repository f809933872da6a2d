/* Pointers found by name. A table lives in an arena, and an empty one is a null pointer. */
#ifndef KTUNE_POLICY_TABLE_H
#define KTUNE_POLICY_TABLE_H

#include "policy/arena.h"

struct table;

void *table_find(const struct table *table, const char *name, size_t length);

/* Adds or replaces. The name is not copied. Fails only when out of memory. */
int table_set(struct table **table, struct arena *arena, const char *name, const void *value);

#endif
