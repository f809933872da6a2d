#include "policy/load/read_launches.h"

#include "policy/base/chars.h"
#include "policy/candidate.h"
#include "policy/load/read_params.h"
#include "policy/load/read_source.h"
#include "policy/parse/expression_parser.h"
#include "policy/yaml/list.h"
#include "policy/yaml/value.h"

#include <stdlib.h>

#define SCRATCH_EXAMPLE "{partial: 4 * n}"

static const char *const launch_keys[] = {"kernel", "block", "grid", "cluster",
                                          "shared", "pass",  NULL};

/* A member of unknown type starts where it seems to only if no alignment could move it. */
#define ANY_ALIGNMENT 16

static int read_dimensions(const struct reader *reader, const struct node *node,
                           const struct vocabulary *vocabulary, struct dimensions *dimensions)
{
    struct list items;
    if (list_of_texts(reader, node, LIST_SPLIT, &items) < 0)
        return -1;
    if (node && (items.count < 1 || items.count > 3))
        return node_error(reader, node, "expected one to three expressions, not %zu", items.count);
    dimensions->count = items.count;
    for (size_t i = 0; i < items.count; i++)
        if (expression_parse(reader, items.items[i], vocabulary, &dimensions->values[i]) < 0)
            return -1;
    return 0;
}

static int pass_copy(const struct reader *reader, const struct node *node,
                     const struct symbol *symbol, struct passed *passed)
{
    if (symbol->type->kind == FIELD_OPAQUE && symbol->offset % ANY_ALIGNMENT)
        return node_error(reader, node,
                          "'%s' cannot be passed alone: its type is unknown, and so is its offset",
                          symbol->name);
    bool may_go_on = symbol->is_parameter && symbol->type->members;
    *passed = (struct passed){.text = symbol->name,
                              .parameter = symbol->parameter,
                              .offset = symbol->offset,
                              .size = may_go_on ? 0 : symbol->type->size};
    return 0;
}

static int read_passed(const struct reader *reader, const struct node *node,
                       const struct vocabulary *vocabulary, struct passed *passed)
{
    struct symbol *symbol;
    if (symbol_find(reader, vocabulary->symbols, node, node->text, strlen(node->text), &symbol) < 0)
        return -1;
    if (symbol && !symbol_is_integer(symbol) && !symbol_is_pointer(symbol))
        return pass_copy(reader, node, symbol, passed);
    /* An argument that is only handed on, such as a seed, does not enter the default key. */
    bool was_used = symbol && symbol->is_used;
    if (expression_parse(reader, node, vocabulary, &passed->value) < 0)
        return -1;
    if (symbol)
        symbol->is_used = was_used;
    passed->text = expression_text(passed->value);
    return 0;
}

static int read_pass(const struct reader *reader, const struct node *node,
                     struct vocabulary vocabulary, struct variant *variant)
{
    struct list items;
    if (list_of_texts(reader, node, LIST_SPLIT, &items) < 0)
        return -1;
    if (items.count > SIGNATURE_MAX_PARAMETERS)
        return node_error(reader, node, "`pass` is over the limit of %d arguments",
                          SIGNATURE_MAX_PARAMETERS);
    struct passed *pass = arena_array(reader->kept, items.count, sizeof(*pass));
    if (!pass)
        return -1;
    variant->has_pass = node != NULL;
    variant->pass = pass;
    variant->pass_count = items.count;
    vocabulary.has_globals = true;
    for (size_t i = 0; i < items.count; i++)
        if (read_passed(reader, items.items[i], &vocabulary, &pass[i]) < 0)
            return -1;
    return 0;
}

int read_launch(const struct reader *reader, const struct node *map,
                const struct vocabulary *vocabulary, struct variant *variant)
{
    if (read_dimensions(reader, node_find(map, "block"), vocabulary, &variant->block) < 0 ||
        read_dimensions(reader, node_find(map, "grid"), vocabulary, &variant->grid) < 0 ||
        read_dimensions(reader, node_find(map, "cluster"), vocabulary, &variant->cluster) < 0 ||
        expression_parse(reader, node_find(map, "shared"), vocabulary, &variant->shared) < 0)
        return -1;
    return read_pass(reader, node_find(map, "pass"), *vocabulary, variant);
}

static int check_scratch_name(const struct reader *reader, const struct node *name,
                              const struct vocabulary *vocabulary)
{
    if (!chars_is_identifier(name->text))
        return node_error(reader, name,
                          "'%s' is not a name for scratch memory; write it as " SCRATCH_EXAMPLE,
                          name->text);
    const char *hidden =
        variant_find_param(vocabulary->variant, name->text, strlen(name->text)) >= 0
            ? "a param"
            : read_params_find_hidden(vocabulary, name->text);
    return hidden ? node_error(reader, name, "the scratch memory '%s' has the name of %s",
                               name->text, hidden)
                  : 0;
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(((const struct scratch *)one)->name, ((const struct scratch *)other)->name);
}

static int read_scratch(const struct reader *reader, const struct node *map,
                        const struct vocabulary *vocabulary, struct variant *variant)
{
    if (value_check_map(reader, map, SCRATCH_EXAMPLE) < 0)
        return -1;
    size_t count = map->count / 2;
    if (count > POLICY_MAX_SCRATCH)
        return node_error(reader, map, "`scratch` is over the limit of %d names",
                          POLICY_MAX_SCRATCH);
    struct scratch *scratch = arena_array(reader->kept, count, sizeof(*scratch));
    if (!scratch)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (check_scratch_name(reader, map->items[2 * i], vocabulary) < 0 ||
            value_string(reader, map->items[2 * i], &scratch[i].name) < 0 ||
            expression_parse(reader, map->items[2 * i + 1], vocabulary, &scratch[i].bytes) < 0)
            return -1;
    qsort(scratch, count, sizeof(*scratch), compare_names);
    variant->scratch = scratch;
    variant->scratch_count = count;
    return 0;
}

static int read_entry(const struct reader *reader, const struct node *map,
                      const struct vocabulary *vocabulary, struct variant *launch)
{
    if (value_check_map(reader, map, "{kernel: finish, grid: 1} for a launch") < 0 ||
        value_check_keys(reader, map, launch_keys, "a key of a launch") < 0 ||
        read_source_kernel(reader, map, launch) < 0)
        return -1;
    if (!launch->kernel)
        return node_error(reader, map, "each of `launches` needs a `kernel`");
    return read_launch(reader, map, vocabulary, launch);
}

static int read_entries(const struct reader *reader, const struct list *maps,
                        struct vocabulary vocabulary, struct variant *variant)
{
    struct variant *launches = arena_array(reader->kept, maps->count, sizeof(*launches));
    if (!launches)
        return -1;
    /* To an expression, scratch memory is one more global. */
    const char *addresses[POLICY_MAX_GLOBALS + POLICY_MAX_SCRATCH];
    struct rule rule = *vocabulary.rule;
    for (size_t i = 0; i < rule.global_count; i++)
        addresses[i] = rule.globals[i];
    for (size_t i = 0; i < variant->scratch_count; i++)
        addresses[rule.global_count++] = variant->scratch[i].name;
    rule.globals = addresses;
    vocabulary.rule = &rule;
    for (size_t i = 0; i < maps->count; i++) {
        launches[i] = *variant;
        launches[i].when = NULL;
        launches[i].scratch_count = 0;
        launches[i].zero_count = i ? 0 : variant->zero_count;
        if (read_entry(reader, maps->items[i], &vocabulary, &launches[i]) < 0)
            return -1;
    }
    variant->launches = launches;
    variant->launch_count = maps->count;
    return 0;
}

static int check_other_keys(const struct reader *reader, const struct node *map,
                            const struct variant *variant)
{
    for (const char *const *key = launch_keys; *key; key++)
        if (node_find(map, *key))
            return node_error(reader, node_find(map, *key),
                              "with `launches`, `%s` belongs in each of them", *key);
    if (variant->dependent_launch)
        return node_error(reader, node_find(map, "dependent_launch"),
                          "`launches` never start early, so they cannot have `dependent_launch`");
    return variant->source ? 0
                           : node_error(reader, node_find(map, "launches"),
                                        "`launches` needs a `source` with their kernels");
}

int read_launches(const struct reader *reader, const struct node *map,
                  const struct vocabulary *vocabulary, struct variant *variant)
{
    const struct node *node = node_find(map, "launches");
    const struct node *scratch = node_find(map, "scratch");
    if (!node)
        return scratch ? node_error(reader, scratch, "`scratch` needs `launches`, be it only one")
                       : 0;
    struct list maps;
    if (check_other_keys(reader, map, variant) < 0 || list_of_nodes(reader, node, &maps) < 0 ||
        (scratch && read_scratch(reader, scratch, vocabulary, variant) < 0))
        return -1;
    if (!maps.count || maps.count > POLICY_MAX_LAUNCHES)
        return node_error(reader, node, "`launches` takes 1 to %d launches, not %zu",
                          POLICY_MAX_LAUNCHES, maps.count);
    return read_entries(reader, &maps, *vocabulary, variant);
}
