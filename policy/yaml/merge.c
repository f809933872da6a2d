#include "policy/yaml/merge.h"

#include "policy/yaml/list.h"
#include "policy/yaml/value.h"

#include <string.h>

static bool is_merge_key(const struct node *key)
{
    return key->style == STYLE_PLAIN && strcmp(key->text, "<<") == 0;
}

/* Adds the entries of `source` whose keys the map lacks. */
static int merge_from(const struct reader *reader, struct node *map, const struct node *source)
{
    if (value_check_defined(reader, source, source->text) < 0)
        return -1;
    if (source->kind != NODE_MAP)
        return node_error(reader, source, "<< takes a map or a list of maps");
    struct list entries = {map->items, map->count};
    for (size_t i = 0; i < source->count; i += 2) {
        if (is_merge_key(source->items[i]) || node_find(map, source->items[i]->text))
            continue;
        if (list_add(reader, &entries, source->items[i]) < 0 ||
            list_add(reader, &entries, source->items[i + 1]) < 0)
            return -1;
    }
    map->items = entries.items;
    map->count = entries.count;
    return map->count / 2 > NODE_MAX_KEYS ? node_check_unique(reader, map) : 0;
}

static const struct node *find_merged(const struct node *map)
{
    for (size_t i = 0; map->kind == NODE_MAP && i < map->count; i += 2)
        if (is_merge_key(map->items[i]))
            return map->items[i + 1];
    return NULL;
}

int merge_map(const struct reader *reader, struct node *map, bool is_last)
{
    const struct node *merged = find_merged(map);
    struct list sources;
    if (!merged)
        return 0;
    if (list_of_nodes(reader, merged, &sources) < 0)
        return -1;
    for (size_t i = 0; !is_last && i < sources.count; i++)
        if (strchr(sources.items[i]->text, '$') || find_merged(sources.items[i]))
            return 0;
    struct node own = *map;
    map->count = 0;
    if (merge_from(reader, map, &own) < 0)
        return -1;
    for (size_t i = 0; i < sources.count; i++) {
        struct node source = *sources.items[i];
        if (merge_map(reader, &source, is_last) < 0 || merge_from(reader, map, &source) < 0)
            return -1;
    }
    return 0;
}
