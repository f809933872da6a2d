#include "policy/load/expand_for.h"

#include "policy/base/chars.h"
#include "policy/base/name_table.h"
#include "policy/base/text.h"
#include "policy/yaml/value.h"

#include <stdlib.h>
#include <string.h>

#define EXAMPLE "`for: [{T: float}, {T: double}]`"

static int read_names(const struct reader *reader, const struct node *names,
                      struct name_table **values)
{
    if (value_check_map(reader, names, "those in " EXAMPLE) < 0)
        return -1;
    for (size_t i = 0; i < names->count; i += 2) {
        const struct node *name = names->items[i];
        if (!chars_is_identifier(name->text))
            return node_error(reader, name, "'%s' is not a name such as T in " EXAMPLE, name->text);
        if (names->items[i + 1]->kind != NODE_TEXT)
            return node_error(reader, name, "'%s' needs one value in each map, as in " EXAMPLE,
                              name->text);
        if (name_table_set(values, reader->scratch, name->text, names->items[i + 1]->text) < 0)
            return -1;
    }
    return 0;
}

static int replace_in_text(const struct reader *reader, const struct node *node,
                           const struct name_table *values, const struct node **copy)
{
    struct text_builder text = {0};
    struct mention mention;
    const char *rest = node->text;
    for (const char *c = rest; chars_find_mention(c, false, &mention); c = mention.end) {
        const char *value = name_table_find(values, mention.name, mention.length);
        if (!value || text.length > NODE_MAX_TEXT)
            continue;
        text_append_format(&text, "%.*s%s", (int)(mention.start - rest), rest, value);
        rest = mention.end;
    }
    *copy = node;
    if (rest == node->text)
        return 0;
    text_append(&text, rest, strlen(rest));
    size_t length = text.length;
    char *replaced = text_finish(&text);
    *copy = node_with_text(reader, node, replaced);
    free(replaced);
    if (length > NODE_MAX_TEXT)
        return node_error(reader, node, "after `for`, this text is over the limit of %d bytes",
                          NODE_MAX_TEXT);
    return *copy ? node_charge(reader, node, length) : -1;
}

/* The entry `skipped` of the node is not looked into. */
static int replace(const struct reader *reader, const struct node *node,
                   const struct name_table *values, const struct node *skipped,
                   const struct node **copy)
{
    if (node->count == 0)
        return replace_in_text(reader, node, values, copy);
    struct node *parent = arena_array(reader->scratch, 1, sizeof(*parent));
    const struct node **items = arena_array(reader->scratch, node->count, sizeof(*items));
    if (!parent || !items)
        return -1;
    *parent = *node;
    parent->items = items;
    *copy = parent;
    for (size_t i = 0; i < node->count; i++) {
        items[i] = node->items[i];
        if (items[i] != skipped && replace(reader, items[i], values, NULL, &items[i]) < 0)
            return -1;
    }
    return node->kind == NODE_MAP ? node_check_unique(reader, parent) : 0;
}

int expand_for(const struct reader *reader, const struct node *rule, const struct node *names,
               const struct node **copy)
{
    const struct node *repeats = node_find(rule, "for");
    struct name_table *values = NULL;
    if (read_names(reader, names, &values) < 0 ||
        node_charge(reader, names, rule->weight - repeats->weight) < 0)
        return -1;
    return replace(reader, rule, values, repeats, copy);
}
