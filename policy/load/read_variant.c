#include "policy/load/read_variant.h"

#include "policy/base/chars.h"
#include "policy/base/name_table.h"
#include "policy/load/read_args.h"
#include "policy/load/read_constants.h"
#include "policy/load/read_launches.h"
#include "policy/load/read_params.h"
#include "policy/load/read_source.h"
#include "policy/load/schema.h"
#include "policy/parse/expression_parser.h"
#include "policy/recompiled.h"
#include "policy/yaml/list.h"
#include "policy/yaml/value.h"

#define ORIGINAL "original"

static int read_zeroed(const struct reader *reader, const struct node *map,
                       const struct vocabulary *vocabulary, struct variant *variant)
{
    const struct signature *signature = &vocabulary->rule->signature;
    const char *key = "zero_before_launch";
    struct list names;
    if (list_of_texts(reader, node_find(map, key), LIST_SPLIT, &names) < 0)
        return -1;
    const struct field **fields = arena_array(reader->kept, names.count, sizeof(*fields));
    if (!fields)
        return -1;
    variant->zero_before_launch = fields;
    for (size_t i = 0; i < names.count; i++) {
        struct field *field;
        if (args_find_output(reader, vocabulary->symbols, names.items[i], key, &field) < 0)
            return -1;
        if (!field->buffer.write_only)
            return node_error(reader, names.items[i],
                              "`%s` discards what '%s' holds, so it must be in `write_only`", key,
                              field->name);
        for (size_t j = 0; j < i; j++)
            if (fields[j] == field)
                return node_error(reader, names.items[i], "'%s' is listed twice", field->name);
        fields[variant->zero_count++] = field;
    }
    if (names.count && signature->list_count)
        return node_error(reader, names.items[0], "`%s` cannot go with `buffer_lists`", key);
    for (size_t i = 0; names.count && i < signature->field_count; i++) {
        const struct field *other = &signature->fields[i];
        if (other->kind == FIELD_POINTER && !other->buffer.count)
            return node_error(reader, names.items[0],
                              "`%s` must not reach an input, so '%s' needs a size too", key,
                              other->name);
    }
    return 0;
}

static int read_running(const struct reader *reader, const struct node *map,
                        const struct vocabulary *vocabulary, struct variant *variant)
{
    if (expression_parse(reader, node_find(map, "when"), vocabulary, &variant->when) < 0 ||
        (!node_find(map, "launches") && !node_find(map, "scratch") &&
         read_launch(reader, map, vocabulary, variant) < 0) ||
        read_zeroed(reader, map, vocabulary, variant) < 0 ||
        value_boolean(reader, node_find(map, "cooperative"), &variant->cooperative) < 0)
        return -1;
    return value_boolean(reader, node_find(map, "dependent_launch"), &variant->dependent_launch);
}

static int read_transformation(const struct reader *reader, const struct node *node, unsigned *set)
{
    struct suggestion nearest = {.word = node->text, .length = strlen(node->text)};
    for (unsigned i = 0; i <= TRANSFORM_COUNT; i++) {
        const char *name = i < TRANSFORM_COUNT ? transformation_names[i] : "all";
        suggestion_offer(&nearest, name);
        if (strcmp(name, node->text) == 0) {
            *set |= i < TRANSFORM_COUNT ? 1U << i : TRANSFORM_ALL;
            return 0;
        }
    }
    return node_error_unknown(reader, node, &nearest, "`all` or a transformation");
}

static int read_recompile(const struct reader *reader, const struct node *map,
                          struct variant *variant)
{
    const struct node *node = node_find(map, "recompile");
    struct list names;
    if (list_of_texts(reader, node, LIST_SPLIT, &names) < 0)
        return -1;
    if (node && !names.count)
        return node_error(reader, node, "`recompile` needs `all` or a list of transformations");
    for (size_t i = 0; i < names.count; i++)
        if (read_transformation(reader, names.items[i], &variant->recompile) < 0)
            return -1;
    static const char *const keys[] = {"recompile", "name", "when", NULL};
    for (size_t i = 0; node && i < map->count; i += 2)
        if (chars_index(map->items[i]->text, strlen(map->items[i]->text), keys) < 0)
            return node_error(reader, map->items[i],
                              "`%s` cannot go with `recompile`, which finds the code and the shape "
                              "itself; give it a variant of its own",
                              map->items[i]->text);
    return 0;
}

static int read_variant(const struct reader *reader, const struct node *map, bool has_args,
                        struct vocabulary vocabulary, struct variant *variant)
{
    vocabulary.variant = variant;
    if (value_check_map(reader, map, "{block: 256} for a variant") < 0 ||
        schema_check(reader, map, SCHEMA_VARIANT) < 0 || read_recompile(reader, map, variant) < 0)
        return -1;
    const struct node *source = node_find(map, "source");
    if (source && !has_args)
        return node_error(reader, source,
                          "a variant with a `source` needs the rule's `args`; write `args: void` "
                          "for a kernel without parameters");
    if (read_params(reader, node_find(map, "params"), &vocabulary, variant) < 0 ||
        read_source(reader, map, vocabulary.rule->directory, variant) < 0 ||
        read_constants(reader, map, &vocabulary, variant) < 0)
        return -1;
    if (read_running(reader, map, &vocabulary, variant) < 0)
        return -1;
    return read_launches(reader, map, &vocabulary, variant);
}

/* A name maps to the last suffix that was tried after it. */
static int add_label(const struct reader *reader, struct name_table **labels, const char *name)
{
    size_t *suffix = name ? arena_array(reader->scratch, 1, sizeof(*suffix)) : NULL;
    if (!suffix)
        return -1;
    *suffix = 1;
    return name_table_set(labels, reader->scratch, name, suffix);
}

static int read_name(const struct reader *reader, const struct node *node,
                     struct name_table **labels, struct variant *variant)
{
    if (value_string(reader, node, &variant->name) < 0 ||
        value_check_mentions(reader, node, NULL, 0) < 0)
        return -1;
    if (strcmp(variant->name, ORIGINAL) == 0)
        return node_error(reader, node, "the name '" ORIGINAL "' is for the application's kernel");
    if (name_table_find(*labels, variant->name, strlen(variant->name)))
        return node_error(reader, node, "the rule has another variant named '%s'", variant->name);
    return add_label(reader, labels, variant->name);
}

static int invent_name(const struct reader *reader, struct name_table **labels,
                       struct variant *variant)
{
    const char *stem = variant->kernel      ? variant->kernel
                       : variant->source    ? basename(variant->source)
                       : variant->recompile ? "recompile"
                                            : "reshape";
    size_t *suffix = name_table_find(*labels, stem, strlen(stem));
    const char *name = stem;
    while (suffix && name && name_table_find(*labels, name, strlen(name)))
        name = arena_format(reader->scratch, "%s-%zu", stem, ++*suffix);
    variant->name = name ? arena_string(reader->kept, name) : NULL;
    return add_label(reader, labels, variant->name);
}

/* Given names go first, so that an invented one never takes theirs. */
static int name_variants(const struct reader *reader, const struct list *maps,
                         struct variant *variants)
{
    struct name_table *labels = NULL;
    if (add_label(reader, &labels, ORIGINAL) < 0)
        return -1;
    for (size_t i = 0; i < maps->count; i++) {
        const struct node *name = node_find(maps->items[i], "name");
        if (name && read_name(reader, name, &labels, &variants[i]) < 0)
            return -1;
    }
    for (size_t i = 0; i < maps->count; i++)
        if (!variants[i].name && invent_name(reader, &labels, &variants[i]) < 0)
            return -1;
    return 0;
}

int read_variants(const struct reader *reader, const struct node *map,
                  const struct vocabulary *vocabulary, struct rule *rule)
{
    const struct node *node = node_find(map, "variants");
    struct list maps = {0};
    if (node && node->kind != NODE_EMPTY && list_of_nodes(reader, node, &maps) < 0)
        return -1;
    if (!maps.count && (!node || node->kind != NODE_LIST))
        return node_error(reader, node ? node : map, "a rule needs at least one of `variants`");
    if (maps.count > VARIANT_MAX_COUNT)
        return node_error(reader, node, "the rule is over the limit of %d variants",
                          VARIANT_MAX_COUNT);
    struct variant *variants = arena_array(reader->kept, maps.count, sizeof(*variants));
    if (!variants)
        return -1;
    rule->variants = variants;
    rule->variant_count = maps.count;
    bool has_args = node_find(map, "args");
    for (size_t i = 0; i < maps.count; i++) {
        if (read_variant(reader, maps.items[i], has_args, *vocabulary, &variants[i]) < 0)
            return -1;
        rule->recompiles |= variants[i].recompile != 0;
    }
    return name_variants(reader, &maps, variants);
}

int read_reference(const struct reader *reader, const struct node *map,
                   const struct vocabulary *vocabulary, struct rule *rule)
{
    static const char *const keys[] = {"source",
                                       "kernel",
                                       "options",
                                       "constants",
                                       "when",
                                       "block",
                                       "grid",
                                       "cluster",
                                       "shared",
                                       "pass",
                                       "launches",
                                       "scratch",
                                       "zero_before_launch",
                                       NULL};
    const struct node *node = node_find(map, "reference");
    if (!node)
        return 0;
    if (value_check_map(reader, node, "{source: exact.cu}") < 0 ||
        value_check_keys(reader, node, keys, "a key of a reference") < 0)
        return -1;
    if (!node_find(node, "source"))
        return node_error(reader, node, "`reference` needs a `source`");
    if (!node_find(map, "tolerance"))
        return node_error(
            reader, node,
            "`reference` is only for buffers with a `tolerance`, and the rule has none");
    struct variant *reference = arena_array(reader->kept, 1, sizeof(*reference));
    if (!reference)
        return -1;
    reference->name = "reference";
    rule->reference = reference;
    return read_variant(reader, node, true, *vocabulary, reference);
}
