#include "policy/load/repeat.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "policy/yaml/merge.h"
#include "policy/yaml/substitute.h"
#include "policy/yaml/value.h"

#include <stdlib.h>

#define EXAMPLE "`for: [{T: float}, {T: double}]`"

static int add_list(const struct reader *reader, const struct node *node, struct repeat *repeat)
{
    if (repeat->list_count == REPEAT_MAX_LISTS)
        return node_error(reader, node, "`for` is over the limit of %d lists", REPEAT_MAX_LISTS);
    struct list *maps = &repeat->lists[repeat->list_count++];
    if (list_of_nodes(reader, node, maps) < 0)
        return -1;
    return maps->count ? 0 : node_error(reader, node, "`for` needs at least one map");
}

int repeat_begin(const struct reader *reader, const struct node *rule,
                 const struct name_table *definitions, struct repeat *repeat)
{
    *repeat = (struct repeat){.rule = rule, .definitions = definitions};
    const struct node *node = node_find(rule, "for");
    if (!node)
        return 0;
    if (node->kind != NODE_LIST || !node->count || node->items[0]->kind != NODE_LIST)
        return add_list(reader, node, repeat);
    for (size_t i = 0; i < node->count; i++) {
        if (node->items[i]->kind == NODE_MAP)
            return node_error(reader, node->items[i],
                              "`for` takes maps, or lists of maps, but not both; put this one in "
                              "[ ] to combine it with the lists");
        if (add_list(reader, node->items[i], repeat) < 0)
            return -1;
    }
    return 0;
}

bool repeat_next(struct repeat *repeat)
{
    for (size_t i = repeat->list_count; i-- > 0; repeat->chosen[i] = 0)
        if (++repeat->chosen[i] < repeat->lists[i].count)
            return true;
    return false;
}

static int check_name(const struct reader *reader, const struct repeat *repeat,
                      const struct node *name, const struct node *value)
{
    if (!chars_is_identifier(name->text))
        return node_error(reader, name, "'%s' is not a name such as T in " EXAMPLE, name->text);
    /* A list in the only map is a mistaken way to ask for a copy for each of its entries. */
    bool is_only_map = repeat->list_count == 1 && repeat->lists[0].count == 1;
    if (value->kind == NODE_EMPTY || (value->kind == NODE_LIST && is_only_map))
        return node_error(reader, name, "'%s' needs one value in each map, as in " EXAMPLE,
                          name->text);
    const struct definition *taken =
        name_table_find(repeat->definitions, name->text, strlen(name->text));
    return taken ? node_error(reader, name, "'%s' is defined at %s:%u, so `for` cannot set it",
                              name->text, taken->key->file, taken->key->line)
                 : 0;
}

static int add_names(const struct reader *reader, const struct repeat *repeat,
                     const struct node *map, struct name_table **values, struct list *entries)
{
    struct node merged = *map;
    if (value_check_map(reader, map, "those in " EXAMPLE) < 0 ||
        merge_map(reader, &merged, true) < 0)
        return -1;
    for (size_t i = 0; i < merged.count; i += 2) {
        const struct node *name = merged.items[i];
        struct definition *value = arena_array(reader->scratch, 1, sizeof(*value));
        if (!value || check_name(reader, repeat, name, merged.items[i + 1]) < 0)
            return -1;
        if (name_table_find(*values, name->text, strlen(name->text)))
            return node_error(reader, name, "'%s' is set by two lists of `for`", name->text);
        *value = (struct definition){.key = name, .value = merged.items[i + 1]};
        if (name_table_set(values, reader->scratch, name->text, value) < 0 ||
            list_add(reader, entries, name) < 0 || list_add(reader, entries, value->value) < 0)
            return -1;
    }
    return 0;
}

static int set_for(const struct reader *reader, const struct node *rule, const struct list *entries)
{
    struct node *names = arena_array(reader->scratch, 1, sizeof(*names));
    if (!names)
        return -1;
    for (size_t i = 0; i < rule->count; i += 2) {
        if (strcmp(rule->items[i]->text, "for") != 0)
            continue;
        *names = *rule->items[i + 1];
        names->kind = NODE_MAP;
        names->items = entries->items;
        names->count = entries->count;
        rule->items[i + 1] = names;
    }
    return 0;
}

int repeat_copy(const struct reader *reader, const struct repeat *repeat, const struct node **copy)
{
    const struct node *rule = repeat->rule;
    struct name_table *values = NULL;
    struct list entries = {0};
    const struct node *map = NULL;
    for (size_t i = 0; i < repeat->list_count; i++) {
        map = repeat->lists[i].items[repeat->chosen[i]];
        if (add_names(reader, repeat, map, &values, &entries) < 0)
            return -1;
    }
    if (map && node_charge(reader, map, rule->weight - node_find(rule, "for")->weight) < 0)
        return -1;
    return substitute_repeat(reader, values, rule, copy) < 0 ? -1
                                                             : set_for(reader, *copy, &entries);
}

void repeat_explain(const struct reader *reader, const struct repeat *repeat)
{
    struct text_builder text = {0};
    bool is_first = true;
    for (size_t i = 0; i < repeat->list_count; i++) {
        text_append_format(&text, "%s%zu", i ? ", " : "", repeat->chosen[i] + 1);
        is_first &= repeat->chosen[i] == 0;
    }
    char *numbers = text_finish(&text);
    if (numbers && !is_first && reader->error->message)
        error_format(reader->error, "%s (with map%s %s of `for`)", reader->error->message,
                     repeat->list_count > 1 ? "s" : "", numbers);
    free(numbers);
}
