#include "policy/footprint.h"

_Static_assert(SIGNATURE_MAX_PARAMETERS <= UINT8_MAX + 1, "a probe can name any parameter");
_Static_assert(ADDRESS_LOW_BITS + FOOTPRINT_MAX_POINTERS < 1 << FOOTPRINT_CLASS_BITS &&
                   FOOTPRINT_MAX_POINTERS * FOOTPRINT_CLASS_BITS <= 64,
               "the classes fit a word");
_Static_assert(KEY_MAX_DIVISOR <= ADDRESS_LOW_BITS + 1, "the low bits decide a key's divisors");

/* Rules may differ on the size of what lies at one place. The widest covers the others. */
static bool add_probe(struct probe *probes, uint8_t *count, size_t most,
                      const struct instruction *load, uint8_t size)
{
    size_t i = 0;
    while (i < *count && (probes[i].parameter != load->index || probes[i].offset != load->operand))
        i++;
    if (i == most || load->operand > UINT16_MAX)
        return false;
    if (i == *count)
        probes[(*count)++] = (struct probe){(uint8_t)load->index, size, (uint16_t)load->operand};
    else if (size > probes[i].size)
        probes[i].size = size;
    return true;
}

static bool add_pointers(struct footprint *footprint, const struct key_plan *plan)
{
    for (size_t i = plan->first_pointer; i < plan->part_count; i++)
        if (!add_probe(footprint->probes, &footprint->pointer_count, FOOTPRINT_MAX_POINTERS,
                       &plan->parts[i].load, sizeof(uint64_t)))
            return false;
    return true;
}

static bool add_value(struct footprint *footprint, const struct instruction *load, uint8_t size)
{
    return add_probe(footprint->probes + footprint->pointer_count, &footprint->value_count,
                     FOOTPRINT_MAX_VALUES, load, size);
}

static bool add_expression(struct footprint *footprint, const struct key_plan *plan,
                           const struct expression *expression)
{
    for (size_t i = 0; expression && i < expression->count; i++) {
        const struct instruction *load = &expression->code[i];
        uint8_t size = instruction_argument_size(load);
        if (size && !address_is_only_classified(plan, expression, load) &&
            !add_value(footprint, load, size))
            return false;
    }
    return true;
}

static bool add_part(struct footprint *footprint, const struct key_plan *plan,
                     const struct key_part *part)
{
    if (part->expression)
        return add_expression(footprint, plan, part->expression);
    return add_value(footprint, &part->load,
                     part->kind == KEY_DIVISOR ? 0 : instruction_argument_size(&part->load));
}

static bool add_variant(struct footprint *footprint, const struct key_plan *plan,
                        const struct variant *variant)
{
    bool fits = add_expression(footprint, plan, variant->when) &&
                add_expression(footprint, plan, variant->shared);
    for (size_t i = 0; fits && i < 3; i++)
        fits = add_expression(footprint, plan, variant->block.values[i]) &&
               add_expression(footprint, plan, variant->grid.values[i]) &&
               add_expression(footprint, plan, variant->cluster.values[i]);
    return fits;
}

static bool add_values(struct footprint *footprint, const struct rule *rule)
{
    const struct key_plan *plan = rule->key;
    bool fits = add_expression(footprint, plan, rule->when);
    for (size_t i = 0; fits && i < plan->first_pointer; i++)
        fits = add_part(footprint, plan, &plan->parts[i]);
    for (size_t i = 0; fits && i < rule->variant_count; i++)
        fits = add_variant(footprint, plan, &rule->variants[i]);
    return fits;
}

bool footprint_fill(struct footprint *footprint, const struct rule *const *rules, size_t count)
{
    *footprint = (struct footprint){0};
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++)
        fits = add_pointers(footprint, rules[i]->key);
    for (size_t i = 0; fits && i < count; i++)
        fits = add_values(footprint, rules[i]);
    return fits;
}
