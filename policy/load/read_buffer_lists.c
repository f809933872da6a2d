#include "policy/load/read_buffer_lists.h"

#include "policy/parse/expression_parser.h"
#include "policy/parse/specifier.h"
#include "policy/yaml/value.h"

#include <stdlib.h>

#define EXAMPLE "{type: float, count: n, address: ADDRESS, size: SIZE}"

static int read_type(const struct reader *reader, const struct node *node, struct buffer *buffer)
{
    struct cursor cursor = {reader, node, node->text};
    struct type type = {0};
    if (value_check_text(reader, node) < 0)
        return -1;
    specifier_qualifiers(&cursor, &type);
    if (specifier_type(&cursor, &type) < 0)
        return -1;
    specifier_qualifiers(&cursor, &type);
    if (*cursor.at || !type.size)
        return node_error(reader, node,
                          "'%s' is not a known type of elements, such as `const float`",
                          node->text);
    *buffer = (struct buffer){.element_size = type.size,
                              .format = type.format,
                              .is_const = type.is_const,
                              .is_volatile = type.is_volatile};
    return 0;
}

static int read_list(const struct reader *reader, const struct node *name, const struct node *map,
                     const struct vocabulary *vocabulary, struct buffer_list *list)
{
    static const char *const keys[] = {"type", "count", "address", "size", NULL};
    if (value_string(reader, name, &list->field.name) < 0 ||
        value_check_map(reader, map, EXAMPLE) < 0 ||
        value_check_keys(reader, map, keys, "a key of a buffer list") < 0)
        return -1;
    for (const char *const *key = keys; *key; key++)
        if (!node_find(map, *key))
            return node_error(reader, name, "the buffer list '%s' needs `%s`", name->text, *key);
    struct vocabulary of_buffer = *vocabulary;
    of_buffer.has_index = true;
    list->field.kind = FIELD_POINTER;
    if (read_type(reader, node_find(map, "type"), &list->field.buffer) < 0 ||
        expression_parse(reader, node_find(map, "count"), vocabulary, &list->count) < 0 ||
        expression_parse(reader, node_find(map, "address"), &of_buffer, &list->address) < 0)
        return -1;
    return expression_parse(reader, node_find(map, "size"), &of_buffer, &list->field.buffer.count);
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(((const struct buffer_list *)one)->field.name,
                  ((const struct buffer_list *)other)->field.name);
}

int read_buffer_lists(const struct reader *reader, const struct node *rule,
                      const struct vocabulary *vocabulary, struct signature *signature)
{
    const struct node *map = node_find(rule, "buffer_lists");
    if (!map)
        return 0;
    if (value_check_map(reader, map, "{out: " EXAMPLE "}") < 0)
        return -1;
    struct buffer_list *lists = arena_array(reader->kept, map->count / 2, sizeof(*lists));
    if (!lists)
        return -1;
    signature->lists = lists;
    for (size_t i = 0; i < map->count; i += 2)
        if (read_list(reader, map->items[i], map->items[i + 1], vocabulary,
                      &lists[signature->list_count++]) < 0)
            return -1;
    qsort(lists, signature->list_count, sizeof(*lists), compare_names);
    return 0;
}
