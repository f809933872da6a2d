#include "policy/base/name_table.h"

#include <string.h>

#define uthash_malloc(size) arena_array(arena, 1, size)
#define uthash_free(pointer, size) ((void)0)
#include "policy/base/hash_table.h"

struct name_table {
    const void *value;
    UT_hash_handle hh;
};

static struct name_table *find_entry(const struct name_table *table, const char *name,
                                     size_t length)
{
    struct name_table *entry;
    HASH_FIND(hh, table, name, length, entry);
    return entry;
}

void *name_table_find(const struct name_table *table, const char *name, size_t length)
{
    const struct name_table *entry = find_entry(table, name, length);
    return entry ? (void *)entry->value : NULL;
}

int name_table_set(struct name_table **table, struct arena *arena, const char *name,
                   const void *value)
{
    size_t length = strlen(name);
    struct name_table *entry = find_entry(*table, name, length);
    if (!entry) {
        entry = arena_array(arena, 1, sizeof(*entry));
        if (!entry)
            return -1;
        HASH_ADD_KEYPTR(hh, *table, name, length, entry);
    }
    entry->value = value;
    return entry->hh.tbl ? 0 : -1;
}
