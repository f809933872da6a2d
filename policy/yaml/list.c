#include "policy/yaml/list.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "policy/yaml/value.h"

#include <stdlib.h>

int list_add(const struct reader *reader, struct list *list, const struct node *item)
{
    if (!item)
        return -1;
    list->items = arena_grow(reader->scratch, list->items, list->count, sizeof(*list->items));
    if (!list->items)
        return -1;
    list->items[list->count++] = item;
    return 0;
}

int list_of_nodes(const struct reader *reader, const struct node *node, struct list *list)
{
    *list = (struct list){0};
    if (node->kind != NODE_LIST)
        return list_add(reader, list, node);
    *list = (struct list){node->items, node->count};
    return 0;
}

static int bracket_step(char c, unsigned flags)
{
    bool angles = flags & LIST_ANGLES;
    return chars_is_one_of(c, angles ? "([{<" : "([{") -
           chars_is_one_of(c, angles ? ")]}>" : ")]}");
}

static long open_brackets(const struct node *node, unsigned flags)
{
    long open = 0;
    for (const char *c = node->text; node->style == STYLE_PLAIN && *c; c++)
        open += bracket_step(*c, flags);
    return open;
}

/* Joins `count` pieces that lie `stride` items apart. */
static const struct node *join(const struct reader *reader, const struct node **pieces,
                               size_t count, size_t stride)
{
    struct text_builder text = {0};
    text_append_format(&text, "%s", pieces[0]->text);
    for (size_t i = 0; i < count; i++)
        text_append_format(&text, ", %s", pieces[1 + i * stride]->text);
    char *joined = text_finish(&text);
    const struct node *node = node_with_text(reader, pieces[0], joined);
    free(joined);
    return node;
}

const struct node *list_join(const struct reader *reader, const struct node **pieces, size_t count)
{
    return count == 1 ? pieces[0] : join(reader, pieces, count - 1, 1);
}

int list_mend_map(const struct reader *reader, struct node *map)
{
    const struct node **items = map->items;
    size_t kept = 0;
    for (size_t i = 0, next; i < map->count; i = next) {
        const struct node *value = items[i + 1];
        long open = open_brackets(value, LIST_ANGLES);
        /* The pieces after the first have become keys without values. */
        for (next = i + 2; open > 0 && next < map->count && items[next + 1]->kind == NODE_EMPTY;
             next += 2)
            open += open_brackets(items[next], LIST_ANGLES);
        if (next > i + 2 && !(value = join(reader, items + i + 1, (next - i) / 2 - 1, 2)))
            return -1;
        items[kept++] = items[i];
        items[kept++] = value;
    }
    map->count = kept;
    return 0;
}

static int add_text(const struct reader *reader, struct list *list, const struct node *item)
{
    if (!item || value_check_text(reader, item) < 0)
        return -1;
    return list_add(reader, list, item);
}

static int split(const struct reader *reader, const struct node *node, unsigned flags,
                 struct list *list)
{
    const char *start = node->text;
    const char *c = start;
    for (long open = 0; *c; c++) {
        open += bracket_step(*c, flags);
        if (*c != ',' || open > 0)
            continue;
        if (add_text(reader, list, node_slice(reader, node, start, c)) < 0)
            return -1;
        start = c + 1;
    }
    bool trailing_comma = list->count && start == c;
    return trailing_comma ? 0 : add_text(reader, list, node_slice(reader, node, start, c));
}

static int gather(const struct reader *reader, const struct node *node, unsigned flags,
                  struct list *list)
{
    for (size_t i = 0, next; i < node->count; i = next) {
        const struct node *item = node->items[i];
        long open = node->style == STYLE_FLOW ? open_brackets(item, flags) : 0;
        for (next = i + 1; open > 0 && next < node->count; next++) {
            if (node->items[next]->style != STYLE_PLAIN)
                break;
            open += open_brackets(node->items[next], flags);
        }
        if (open > 0 && next > i + 1)
            return node_error(reader, item,
                              "'%s' leaves a bracket open; close it, or put each entry in quotes",
                              item->text);
        if (add_text(reader, list, list_join(reader, node->items + i, next - i)) < 0)
            return -1;
    }
    return 0;
}

int list_of_texts(const struct reader *reader, const struct node *node, unsigned flags,
                  struct list *list)
{
    *list = (struct list){0};
    if (!node)
        return 0;
    if (node->kind == NODE_LIST)
        return gather(reader, node, flags, list);
    if (node->kind == NODE_TEXT && flags & LIST_SPLIT)
        return split(reader, node, flags, list);
    return add_text(reader, list, node);
}
