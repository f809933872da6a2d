/* Pointers found by name. A table lives in an arena, and an empty one is a null pointer. */
#ifndef KTUNE_POLICY_BASE_NAME_TABLE_H
#define KTUNE_POLICY_BASE_NAME_TABLE_H

#include "policy/base/arena.h"

struct name_table;

void *name_table_find(const struct name_table *table, const char *name, size_t length);

/* Adds or replaces. The name is not copied. Fails only when out of memory. */
int name_table_set(struct name_table **table, struct arena *arena, const char *name,
                   const void *value);

#endif
