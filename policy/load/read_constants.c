#include "policy/load/read_constants.h"

#include "policy/base/chars.h"
#include "policy/candidate.h"
#include "policy/parse/expression_parser.h"
#include "policy/yaml/value.h"

#include <stdlib.h>

#define EXAMPLE "{N: n}"

static int check_name(const struct reader *reader, const struct node *name,
                      const struct variant *variant)
{
    if (!chars_is_identifier(name->text))
        return node_error(reader, name, "'%s' is not a name for a constant; write them as " EXAMPLE,
                          name->text);
    if (variant_find_param(variant, name->text, strlen(name->text)) >= 0)
        return node_error(reader, name, "the constant '%s' has the name of a param", name->text);
    return 0;
}

/* The key is computed before any candidate is chosen. */
static int refuse_params(const struct reader *reader, const struct node *node,
                         const struct expression *expression, const struct variant *variant)
{
    for (size_t i = 0; i < expression->written_count; i++)
        if (expression->written[i].opcode == OP_PARAM)
            return node_error(reader, node,
                              "a constant depends only on the launch, so it cannot use the param "
                              "'%s'; combine the two in the source",
                              variant->param_names[expression->written[i].index]);
    return 0;
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(((const struct constant *)one)->name, ((const struct constant *)other)->name);
}

int read_constants(const struct reader *reader, const struct node *map,
                   const struct vocabulary *vocabulary, struct variant *variant)
{
    const struct node *node = node_find(map, "constants");
    if (!node)
        return 0;
    if (value_check_map(reader, node, EXAMPLE) < 0)
        return -1;
    if (!variant->source)
        return node_error(reader, node, "`constants` needs a `source` to compile");
    size_t count = node->count / 2;
    if (count > POLICY_MAX_CONSTANTS)
        return node_error(reader, node, "the variant is over the limit of %d constants",
                          POLICY_MAX_CONSTANTS);
    struct constant *constants = arena_array(reader->kept, count, sizeof(*constants));
    if (!constants)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const struct node *name = node->items[2 * i];
        const struct node *value = node->items[2 * i + 1];
        if (check_name(reader, name, variant) < 0 ||
            value_string(reader, name, &constants[i].name) < 0 ||
            expression_parse(reader, value, vocabulary, &constants[i].value) < 0 ||
            refuse_params(reader, value, constants[i].value, variant) < 0)
            return -1;
    }
    qsort(constants, count, sizeof(*constants), compare_names);
    variant->constants = constants;
    variant->constant_count = count;
    return 0;
}
