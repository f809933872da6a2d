#include "policy/table.h"

#define HASH_NONFATAL_OOM 1
#define uthash_malloc(size) arena_array(arena, 1, size)
#define uthash_free(pointer, size) ((void)0)
#include <uthash.h>

struct table {
    const void *value;
    UT_hash_handle hh;
};

static struct table *find_entry(const struct table *table, const char *name, size_t length)
{
    struct table *entry;
    HASH_FIND(hh, table, name, length, entry);
    return entry;
}

void *table_find(const struct table *table, const char *name, size_t length)
{
    const struct table *entry = find_entry(table, name, length);
    return entry ? (void *)entry->value : NULL;
}

int table_set(struct table **table, struct arena *arena, const char *name, const void *value)
{
    size_t length = strlen(name);
    struct table *entry = find_entry(*table, name, length);
    if (!entry) {
        entry = arena_array(arena, 1, sizeof(*entry));
        if (!entry)
            return -1;
        HASH_ADD_KEYPTR(hh, *table, name, length, entry);
    }
    entry->value = value;
    return entry->hh.tbl ? 0 : -1;
}
