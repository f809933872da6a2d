#include "policy/load/read_params.h"

#include "policy/base/chars.h"
#include "policy/base/name_table.h"
#include "policy/candidate.h"
#include "policy/parse/expression_parser.h"
#include "policy/yaml/list.h"
#include "policy/yaml/value.h"

#include <inttypes.h>

#define EXAMPLE "{BLOCK: [128, 256]}"

const char *read_params_find_hidden(const struct vocabulary *vocabulary, const char *name)
{
    if (name_table_find(vocabulary->symbols->table, name, strlen(name)))
        return "an argument";
    for (size_t i = 0; i < vocabulary->rule->global_count; i++)
        if (strcmp(name, vocabulary->rule->globals[i]) == 0)
            return "a global";
    return operand_is_builtin(name) || expression_is_function(name) ? "a built-in" : NULL;
}

static int read_names(const struct reader *reader, const struct node *map,
                      const struct vocabulary *vocabulary, struct variant *variant)
{
    for (size_t i = 0; i < map->count; i += 2) {
        const struct node *name = map->items[i];
        if (variant->param_count == POLICY_MAX_PARAMS)
            return node_error(reader, name, "the variant is over the limit of %d params",
                              POLICY_MAX_PARAMS);
        if (!chars_is_identifier(name->text))
            return node_error(reader, name,
                              "'%s' is not a name for a param; write them as " EXAMPLE, name->text);
        const char *hidden = read_params_find_hidden(vocabulary, name->text);
        if (hidden)
            return node_error(reader, name, "the param '%s' has the name of %s", name->text,
                              hidden);
        if (value_string(reader, name, &variant->param_names[variant->param_count++]) < 0)
            return -1;
    }
    return 0;
}

/* `word` is set to a value that an expression cannot use. */
static int read_value(const struct reader *reader, const struct node *node,
                      struct param_value *value, const char **word)
{
    /* True and False are spelt as C++ needs them, and count as 1 and 0. */
    bool is_true = chars_equals_any_case(node->text, "true");
    if (is_true || chars_equals_any_case(node->text, "false")) {
        *value = (struct param_value){is_true ? "true" : "false", is_true, false};
        return 0;
    }
    enum number_status status = number_signed(node->text, strlen(node->text), &value->number);
    if (status == NUMBER_MALFORMED) {
        if (value_check_mentions(reader, node, NULL, 0) < 0 ||
            value_check_typography(reader, node) < 0 ||
            value_string(reader, node, &value->text) < 0)
            return -1;
        *word = *word ? *word : value->text;
        return 0;
    }
    if (value_check_number(reader, node, status, "an integer") < 0)
        return -1;
    value->is_number = true;
    value->text = arena_format(reader->kept, "%" PRId64, value->number);
    return value->text ? 0 : -1;
}

static int read_axis(const struct reader *reader, const struct node *node, struct axis *axis,
                     const char **word)
{
    struct list items;
    if (list_of_texts(reader, node, LIST_SPLIT | LIST_ANGLES, &items) < 0)
        return -1;
    if (!items.count)
        return node_error(reader, node, "a param needs at least one value");
    struct param_value *values = arena_array(reader->kept, items.count, sizeof(*values));
    if (!values)
        return -1;
    *axis = (struct axis){values, items.count};
    struct name_table *seen = NULL;
    for (size_t i = 0; i < items.count; i++) {
        if (read_value(reader, items.items[i], &values[i], word) < 0)
            return -1;
        const char *text = values[i].text;
        if (name_table_find(seen, text, strlen(text)))
            return node_error(reader, items.items[i], "the value %s is listed twice", text);
        if (items.count > 1 && name_table_set(&seen, reader->scratch, text, text) < 0)
            return -1;
    }
    return 0;
}

static void widen(uint32_t *width, const struct axis *axis)
{
    for (size_t i = 0; i < axis->count; i++)
        if (strlen(axis->values[i].text) > *width)
            *width = (uint32_t)strlen(axis->values[i].text);
}

static int read_group(const struct reader *reader, const struct node *map, struct variant *variant,
                      struct param_group *group)
{
    for (size_t i = 0; i < map->count; i += 2) {
        const struct node *name = map->items[i];
        int param = variant_find_param(variant, name->text, strlen(name->text));
        if (param < 0)
            return node_error(reader, name,
                              "the first map of `params` lacks '%s'; all need the same names",
                              name->text);
        if (read_axis(reader, map->items[i + 1], &group->axes[param],
                      &variant->param_words[param]) < 0)
            return -1;
        widen(&variant->param_widths[param], &group->axes[param]);
    }
    for (size_t i = 0; i < variant->param_count; i++)
        if (!group->axes[i].count)
            return node_error(reader, map,
                              "this map of `params` lacks '%s'; all need the same names",
                              variant->param_names[i]);
    return 0;
}

int read_params(const struct reader *reader, const struct node *node,
                const struct vocabulary *vocabulary, struct variant *variant)
{
    static const struct param_group no_params;
    variant->groups = &no_params;
    variant->group_count = 1;
    if (!node)
        return 0;
    struct list maps;
    if (list_of_nodes(reader, node, &maps) < 0)
        return -1;
    if (!maps.count)
        return node_error(reader, node, "`params` needs at least one map, such as " EXAMPLE);
    struct param_group *groups = arena_array(reader->kept, maps.count, sizeof(*groups));
    if (!groups)
        return -1;
    variant->groups = groups;
    variant->group_count = maps.count;
    for (size_t i = 0; i < maps.count; i++)
        if (value_check_map(reader, maps.items[i], EXAMPLE) < 0 ||
            (i == 0 && read_names(reader, maps.items[0], vocabulary, variant) < 0) ||
            read_group(reader, maps.items[i], variant, &groups[i]) < 0)
            return -1;
    return 0;
}
