#include "policy/launch_inputs.h"

#include "policy/key.h"

static bool is_pointer(const struct key_plan *key, const struct instruction *load)
{
    for (size_t i = key->first_pointer; load->opcode == OP_INT64 && i < key->part_count; i++)
        if (key->parts[i].load.index == load->index && key->parts[i].load.operand == load->operand)
            return true;
    return false;
}

static bool is_landing(const struct instruction *code, const struct instruction *place)
{
    for (const struct instruction *at = code; at < place; at++)
        if (at->opcode >= OP_JUMP && at->opcode <= OP_JUMP_UNLESS_ZERO &&
            at + 1 + at->operand == place)
            return true;
    return false;
}

static bool compares_pointers(const struct key_plan *key, const struct instruction *left)
{
    return is_pointer(key, left) && is_pointer(key, left + 1) && left[1].keeps &&
           (left[2].opcode == OP_EQUAL || left[2].opcode == OP_NOT_EQUAL);
}

static bool tests_for_zero(const struct instruction *at)
{
    if (at->opcode == OP_EQUAL + OP_WITH_CONSTANT || at->opcode == OP_NOT_EQUAL + OP_WITH_CONSTANT)
        return at->operand == 0;
    return at->opcode == OP_NOT || at->opcode == OP_TRUTH;
}

static bool divides_low_bits(int64_t divisor)
{
    return divisor > 0 && (ADDRESS_LOW_BITS + 1) % divisor == 0;
}

/* Follows the value that `at` finds on top, for as long as that is the pointer or an OR with it.
 * Where a jump has found it to be zero, there is nothing more to learn. */
static bool ends_in_class(const struct instruction *at)
{
    for (;; at++) {
        switch (at->opcode) {
        case OP_OR:
        case OP_JUMP_IF_ZERO:
            continue;
        case OP_JUMP:
        case OP_JUMP_UNLESS_ZERO:
            at += at->operand;
            continue;
        case OP_AND + OP_WITH_CONSTANT:
            return (at->operand & ~(int64_t)ADDRESS_LOW_BITS) == 0;
        case OP_ALIGNED + OP_WITH_CONSTANT:
            return divides_low_bits(at->operand);
        case OP_REMAINDER + OP_WITH_CONSTANT:
            /* The remainder itself has the address's sign. */
            return divides_low_bits(at->operand) && tests_for_zero(at + 1);
        default:
            if (at->opcode >= OP_JUMP)
                return tests_for_zero(at);
            if (!at->keeps)
                return true;
            if (at[1].opcode != OP_OR)
                return false;
        }
    }
}

/* Whether the instruction loads one of the key's pointers, and what follows learns no more of it
 * than its ADDRESS_LOW_BITS, whether it is null, and which of those pointers it equals. False in
 * case of doubt. */
static bool address_is_only_classified(const struct key_plan *key,
                                       const struct expression *expression,
                                       const struct instruction *load)
{
    const struct instruction *code = expression->code;
    return is_pointer(key, load) &&
           (ends_in_class(load + 1) || compares_pointers(key, load) ||
            (load > code && compares_pointers(key, load - 1) && !is_landing(code, load)));
}

_Static_assert(SIGNATURE_MAX_PARAMETERS <= UINT8_MAX + 1, "a probe can name any parameter");
_Static_assert(ADDRESS_LOW_BITS + INPUT_PLAN_MAX_POINTERS < 1 << INPUT_PLAN_CLASS_BITS &&
                   INPUT_PLAN_MAX_POINTERS * INPUT_PLAN_CLASS_BITS <= 64,
               "the classes fit a word");
_Static_assert(KEY_MAX_DIVISOR <= ADDRESS_LOW_BITS + 1, "the low bits decide a key's divisors");

/* Rules may differ on the size of what lies at one place. The widest covers the others. */
static bool add_field(struct input_field *fields, uint8_t *count, size_t most,
                      const struct instruction *load, uint8_t size)
{
    size_t i = 0;
    while (i < *count && (fields[i].parameter != load->index || fields[i].offset != load->operand))
        i++;
    if (i == most || load->operand > UINT16_MAX)
        return false;
    if (i == *count)
        fields[(*count)++] =
            (struct input_field){(uint8_t)load->index, size, (uint16_t)load->operand};
    else if (size > fields[i].size)
        fields[i].size = size;
    return true;
}

static bool add_pointers(struct input_plan *plan, const struct key_plan *key)
{
    for (size_t i = key->first_pointer; i < key->part_count; i++)
        if (!add_field(plan->fields, &plan->pointer_count, INPUT_PLAN_MAX_POINTERS,
                       &key->parts[i].load, sizeof(uint64_t)))
            return false;
    return true;
}

static bool add_value(struct input_plan *plan, const struct instruction *load, uint8_t size)
{
    return add_field(plan->fields + plan->pointer_count, &plan->value_count, INPUT_PLAN_MAX_VALUES,
                     load, size);
}

static bool add_expression(struct input_plan *plan, const struct key_plan *key,
                           const struct expression *expression)
{
    for (size_t i = 0; expression && i < expression->count; i++) {
        const struct instruction *load = &expression->code[i];
        uint8_t size = instruction_argument_size(load);
        if (instruction_reads_array(load))
            return false;
        if (size && !address_is_only_classified(key, expression, load) &&
            !add_value(plan, load, size))
            return false;
    }
    return true;
}

static bool add_part(struct input_plan *plan, const struct key_plan *key,
                     const struct key_part *part)
{
    if (part->expression)
        return add_expression(plan, key, part->expression);
    return add_value(plan, &part->load,
                     part->kind == KEY_DIVISOR ? 0 : instruction_argument_size(&part->load));
}

static bool add_variant(struct input_plan *plan, const struct key_plan *key,
                        const struct variant *variant)
{
    bool fits =
        add_expression(plan, key, variant->when) && add_expression(plan, key, variant->shared);
    for (size_t i = 0; fits && i < 3; i++)
        fits = add_expression(plan, key, variant->block.values[i]) &&
               add_expression(plan, key, variant->grid.values[i]) &&
               add_expression(plan, key, variant->cluster.values[i]);
    return fits;
}

static bool add_values(struct input_plan *plan, const struct rule *rule)
{
    const struct key_plan *key = rule->key;
    bool fits = add_expression(plan, key, rule->when);
    for (size_t i = 0; fits && i < key->first_pointer; i++)
        fits = add_part(plan, key, &key->parts[i]);
    for (size_t i = 0; fits && i < rule->variant_count; i++)
        fits = add_variant(plan, key, &rule->variants[i]);
    return fits;
}

bool input_plan_fill(struct input_plan *plan, const struct rule *const *rules, size_t count)
{
    *plan = (struct input_plan){0};
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++)
        fits = add_pointers(plan, rules[i]->key);
    for (size_t i = 0; fits && i < count; i++)
        fits = add_values(plan, rules[i]);
    return fits;
}
