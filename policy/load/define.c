#include "policy/load/define.h"

#include "policy/base/chars.h"
#include "policy/parse/cursor.h"
#include "policy/yaml/value.h"

#include <string.h>

static int take_name(struct cursor *cursor, const char **name)
{
    size_t length = chars_identifier_length(cursor->at);
    if (!length)
        return cursor_error(cursor, "expected a name such as SIZE or SIZE(p, n), without $");
    *name = arena_copy(cursor->reader->scratch, cursor->at, length);
    cursor_skip(cursor, length);
    return *name ? 0 : -1;
}

static int read_parameters(struct cursor *cursor, struct definition *definition)
{
    const char **names =
        arena_array(cursor->reader->scratch, DEFINITION_MAX_PARAMETERS + 1, sizeof(*names));
    if (!names)
        return -1;
    definition->parameters = names;
    do {
        if (definition->parameter_count == DEFINITION_MAX_PARAMETERS)
            return cursor_error(cursor, "the definition is over the limit of %d arguments",
                                DEFINITION_MAX_PARAMETERS);
        if (chars_index(cursor->at, chars_identifier_length(cursor->at), names) >= 0)
            return cursor_error(cursor, "this argument is named twice");
        if (take_name(cursor, &names[definition->parameter_count++]) < 0)
            return -1;
    } while (cursor_take(cursor, ","));
    return cursor_expect(cursor, ")");
}

static int read_definition(const struct reader *reader, const struct node *key,
                           const struct node *value, struct name_table **table)
{
    struct cursor cursor = {reader, key, key->text};
    struct definition *definition = arena_array(reader->scratch, 1, sizeof(*definition));
    const char *name;
    if (!definition || take_name(&cursor, &name) < 0)
        return -1;
    *definition = (struct definition){.key = key, .value = value};
    if (cursor_take(&cursor, "(") && read_parameters(&cursor, definition) < 0)
        return -1;
    if (*cursor.at)
        return cursor_expected(&cursor, "a colon after the definition's name");
    if (value->kind == NODE_EMPTY)
        return node_error(reader, key, "'%s' has no value; for an empty text, write ''", name);
    const struct definition *first = name_table_find(*table, name, strlen(name));
    if (first)
        return node_error(reader, key, "'%s' is defined twice, first at %s:%u", name,
                          first->key->file, first->key->line);
    return name_table_set(table, reader->scratch, name, definition);
}

int define_read(const struct reader *reader, const struct node *map, struct name_table **table)
{
    if (value_check_map(reader, map, "{NAME: VALUE} under `define`") < 0)
        return -1;
    for (size_t i = 0; i < map->count; i += 2)
        if (read_definition(reader, map->items[i], map->items[i + 1], table) < 0)
            return -1;
    return 0;
}
