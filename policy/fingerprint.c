#include "policy/fingerprint.h"

#include "policy/key.h"

#include <xxhash.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MIX_NUMBERS(hash, ...)                                                                     \
    mix(hash, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

static void mix(uint64_t *hash, const void *bytes, size_t size)
{
    *hash = XXH64(bytes, size, *hash);
}

static void mix_text(uint64_t *hash, const char *text)
{
    mix(hash, text ? text : "", text ? strlen(text) + 1 : 0);
}

static void mix_texts(uint64_t *hash, const char *const *texts, size_t count)
{
    MIX_NUMBERS(hash, count);
    for (size_t i = 0; i < count; i++)
        mix_text(hash, texts[i]);
}

/* A param counts by its name, for its index depends on the order of keys. */
static void mix_expression(uint64_t *hash, const struct expression *expression,
                           const struct variant *variant)
{
    MIX_NUMBERS(hash, expression ? expression->written_count : 0);
    for (size_t i = 0; expression && i < expression->written_count; i++) {
        const struct instruction *step = &expression->written[i];
        bool is_param = variant && step->opcode == OP_PARAM;
        MIX_NUMBERS(hash, step->opcode, step->slot, is_param ? 0 : step->index,
                    (uint64_t)step->operand);
        if (is_param)
            mix_text(hash, variant->param_names[step->index]);
    }
}

static void mix_field(uint64_t *hash, const struct field *field)
{
    const struct buffer *buffer = &field->buffer;
    mix_text(hash, field->name);
    MIX_NUMBERS(hash, field->kind, field->parameter, field->offset, field->size,
                field->has_tuning_value, buffer->element_size, buffer->format, buffer->is_const,
                buffer->is_volatile, buffer->reset_to_zero, buffer->write_only, buffer->ignore,
                buffer->has_tolerance);
    mix(hash, field->tuning_value, sizeof(field->tuning_value));
    const struct tolerance *tolerance = &buffer->tolerance;
    const double bounds[] = {tolerance->rtol, tolerance->atol, tolerance->mtol};
    mix(hash, bounds, sizeof(bounds) - (tolerance->mtol > 0 ? 0 : sizeof(*bounds)));
    mix_expression(hash, buffer->count, NULL);
}

/* The axes are summed, which makes their order irrelevant. */
static void mix_group(uint64_t *hash, const struct param_group *group,
                      const struct variant *variant)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < variant->param_count; i++) {
        uint64_t axis = 0;
        mix_text(&axis, variant->param_names[i]);
        for (size_t j = 0; j < group->axes[i].count; j++)
            mix_text(&axis, group->axes[i].values[j].text);
        sum += axis;
    }
    MIX_NUMBERS(hash, sum);
}

static void mix_launch(uint64_t *hash, const struct variant *variant)
{
    MIX_NUMBERS(hash, variant->group_count, variant->has_pass, variant->pass_count,
                variant->zero_count, variant->cooperative, variant->dependent_launch);
    if (variant->recompile)
        MIX_NUMBERS(hash, variant->recompile);
    for (size_t i = 0; i < variant->constant_count; i++) {
        mix_text(hash, variant->constants[i].name);
        mix_expression(hash, variant->constants[i].value, NULL);
    }
    mix_text(hash, variant->name);
    mix_text(hash, variant->source);
    mix_text(hash, variant->kernel);
    mix_texts(hash, variant->options, variant->option_count);
    for (size_t i = 0; i < variant->group_count; i++)
        mix_group(hash, &variant->groups[i], variant);
    mix_expression(hash, variant->when, variant);
    mix_expression(hash, variant->shared, variant);
    for (size_t i = 0; i < 3; i++) {
        mix_expression(hash, variant->block.values[i], variant);
        mix_expression(hash, variant->grid.values[i], variant);
        mix_expression(hash, variant->cluster.values[i], variant);
    }
    for (size_t i = 0; i < variant->pass_count; i++) {
        const struct passed *passed = &variant->pass[i];
        MIX_NUMBERS(hash, passed->parameter, passed->offset, passed->size);
        mix_expression(hash, passed->value, variant);
    }
    for (size_t i = 0; i < variant->zero_count; i++)
        mix_text(hash, variant->zero_before_launch[i]->name);
}

static void mix_variant(uint64_t *hash, const struct variant *variant)
{
    mix_launch(hash, variant);
    for (size_t i = 0; i < variant->launch_count; i++)
        mix_launch(hash, &variant->launches[i]);
    for (size_t i = 0; i < variant->scratch_count; i++) {
        mix_text(hash, variant->scratch[i].name);
        mix_expression(hash, variant->scratch[i].bytes, variant);
    }
}

uint64_t fingerprint_rule(const struct rule *rule)
{
    uint64_t hash = 0;
    /* Caches have decisions from when that was false by default for a rule that recompiles. */
    bool graphs = rule->graphs && (rule->names_graphs || !rule->recompiles);
    MIX_NUMBERS(&hash, rule->has_code, rule->code, rule->search, rule->budget_ms, rule->max_keys,
                rule->load_early, graphs, rule->signature.field_count, rule->key->has_grid,
                rule->key->part_count, rule->variant_count);
    if (rule->recompiles)
        MIX_NUMBERS(&hash, rule->key->has_blocks);
    if (rule->is_automatic)
        MIX_NUMBERS(&hash, rule->is_automatic);
    mix_text(&hash, rule->name);
    mix_texts(&hash, rule->patterns, rule->pattern_count);
    mix_texts(&hash, rule->globals, rule->global_count);
    mix_expression(&hash, rule->when, NULL);
    for (size_t i = 0; i < rule->signature.field_count; i++)
        mix_field(&hash, &rule->signature.fields[i]);
    for (size_t i = 0; i < rule->signature.list_count; i++) {
        const struct buffer_list *list = &rule->signature.lists[i];
        mix_field(&hash, &list->field);
        mix_expression(&hash, list->count, NULL);
        mix_expression(&hash, list->address, NULL);
    }
    for (size_t i = 0; i < rule->key->part_count; i++) {
        MIX_NUMBERS(&hash, rule->key->parts[i].kind);
        mix_expression(&hash, rule->key->parts[i].expression, NULL);
    }
    for (size_t i = 0; i < rule->variant_count; i++)
        mix_variant(&hash, &rule->variants[i]);
    if (rule->reference)
        mix_variant(&hash, rule->reference);
    return hash;
}
