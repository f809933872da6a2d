#include "policy/launch_inputs.h"

#include "policy/key.h"
#include "policy/simplify.h"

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

/* Only a constant count or index tells which elements are read. */
static bool add_array(struct input_plan *plan, const struct instruction *code,
                      const struct instruction *read)
{
    const struct instruction *first = read->opcode == OP_EXTENT ? read - 1 : read;
    if (first[-1].opcode != OP_CONSTANT || is_landing(code, first))
        return false;
    struct instruction load;
    if (read->opcode == OP_ELEMENT)
        return !instruction_element(read, read[-1].operand, &load) ||
               add_value(plan, &load, instruction_argument_size(&load));
    for (int64_t i = 0; i < first[-1].operand && instruction_element(read, i, &load); i++)
        if (!add_value(plan, &load, instruction_argument_size(&load)))
            return false;
    return true;
}

static bool add_code(struct input_plan *plan, const struct key_plan *key,
                     const struct expression *expression)
{
    for (size_t i = 0; i < expression->count; i++) {
        const struct instruction *load = &expression->code[i];
        uint8_t size = instruction_argument_size(load);
        if (instruction_reads_array(load) && !add_array(plan, expression->code, load))
            return false;
        if (size && !address_is_only_classified(key, expression, load) &&
            !add_value(plan, load, size))
            return false;
    }
    return true;
}

/* What is left of the expression for the last rank so far. Null when out of memory. */
static const struct expression *for_rank(struct arena *arena, const struct input_plan *plan,
                                         const struct expression *expression)
{
    size_t count = expression->written_count + 1;
    struct instruction *written = arena_array(arena, count, sizeof(*written));
    if (!written)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const struct instruction *given = &expression->written[i];
        written[i] = *given;
        if (instruction_argument_size(given) == plan->rank.size &&
            given->index == plan->rank.parameter && given->operand == plan->rank.offset)
            written[i] =
                (struct instruction){OP_CONSTANT, given->slot, .operand = plan->rank_limit - 1};
    }
    const struct expression known = {.written = written, .written_count = count - 1};
    return simplify_expression(arena, &known, &(struct scope){0});
}

static bool add_expression(struct input_plan *plan, const struct key_plan *key,
                           const struct expression *expression)
{
    if (!expression || !plan->rank_limit)
        return !expression || add_code(plan, key, expression);
    struct arena arena = {0};
    const struct expression *left = for_rank(&arena, plan, expression);
    bool fits = left && add_code(plan, key, left);
    arena_clear(&arena);
    return fits;
}

static bool add_part(struct input_plan *plan, const struct key_plan *key,
                     const struct key_part *part)
{
    if (part->expression)
        return add_expression(plan, key, part->expression);
    return add_value(plan, &part->load,
                     part->kind == KEY_DIVISOR ? 0 : instruction_argument_size(&part->load));
}

static bool add_launch(struct input_plan *plan, const struct key_plan *key,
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

static bool add_variant(struct input_plan *plan, const struct key_plan *key,
                        const struct variant *variant)
{
    bool fits = add_launch(plan, key, variant);
    for (size_t i = 0; fits && i < variant->launch_count; i++)
        fits = add_launch(plan, key, &variant->launches[i]);
    for (size_t i = 0; fits && i < variant->scratch_count; i++)
        fits = add_expression(plan, key, variant->scratch[i].bytes);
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

static bool add_all_values(struct input_plan *plan, const struct rule *const *rules, size_t count)
{
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++)
        fits = add_values(plan, rules[i]);
    return fits;
}

static const struct instruction *rank_in(const struct expression *expression)
{
    for (size_t i = 1; expression && i < expression->count; i++)
        if (instruction_reads_array(&expression->code[i]) &&
            instruction_argument_size(&expression->code[i - 1]))
            return &expression->code[i - 1];
    return NULL;
}

/* Any argument would make a right plan. This one makes a small one. */
static const struct instruction *find_rank(const struct rule *rule)
{
    const struct instruction *rank = rank_in(rule->when);
    for (size_t i = 0; !rank && i < rule->key->first_pointer; i++)
        rank = rank_in(rule->key->parts[i].expression);
    for (size_t i = 0; !rank && i < rule->signature.field_count; i++)
        rank = rank_in(rule->signature.fields[i].buffer.count);
    return rank;
}

/* Each rank adds to the values of those below it, until one has too many. */
static bool add_ranks(struct input_plan *plan, const struct instruction *rank,
                      const struct rule *const *rules, size_t count)
{
    uint8_t size = instruction_argument_size(rank);
    plan->rank = (struct input_field){(uint8_t)rank->index, size, (uint16_t)rank->operand};
    if (!add_value(plan, rank, size))
        return false;
    while (plan->rank_limit < INPUT_PLAN_MAX_RANKS) {
        struct input_plan larger = *plan;
        larger.rank_limit++;
        if (!add_all_values(&larger, rules, count))
            break;
        larger.values_of_rank[plan->rank_limit] = larger.value_count;
        *plan = larger;
    }
    return plan->rank_limit > 0;
}

bool input_plan_fill(struct input_plan *plan, const struct rule *const *rules, size_t count)
{
    *plan = (struct input_plan){0};
    const struct instruction *rank = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!add_pointers(plan, rules[i]->key))
            return false;
        rank = rank ? rank : find_rank(rules[i]);
    }
    return rank ? add_ranks(plan, rank, rules, count) : add_all_values(plan, rules, count);
}

bool launch_inputs_read_by_rank(const struct input_plan *plan, void *const *arguments,
                                uint64_t *words)
{
    uint64_t rank = launch_inputs_read_field(&plan->rank, arguments);
    if (rank >= plan->rank_limit)
        return false;
    const struct input_field *fields = plan->fields + plan->pointer_count;
    size_t count = plan->values_of_rank[rank];
    for (size_t i = 0; i < count; i++)
        words[i] = launch_inputs_read_field(&fields[i], arguments);
    memset(words + count, 0, (plan->value_count - count) * sizeof(*words));
    return true;
}
