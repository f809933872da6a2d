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

_Static_assert(INPUT_PLAN_MAX_VALUES <= 64, "a word has a bit for each value");

/* By the number of ranks. Each case costs a simplification of all expressions. */
enum {
    ONE_RANK_LIMIT = 9,
    TWO_RANKS_LIMIT = 4
};
_Static_assert(INPUT_PLAN_MAX_CASES >= ONE_RANK_LIMIT &&
                   INPUT_PLAN_MAX_CASES >= TWO_RANKS_LIMIT * TWO_RANKS_LIMIT,
               "all cases have a place");

/* A plan while the values of one case are added to it. */
struct draft {
    struct input_plan plan;
    uint8_t ranks[INPUT_PLAN_MAX_RANKS];
    uint64_t values;
};

static bool is_at(const struct input_field *field, const struct instruction *load)
{
    return field->parameter == load->index && field->offset == load->operand;
}

/* Rules may differ on the size of what lies at one place. The widest covers the others. Gives the
 * field's index, or -1. */
static int add_field(struct input_field *fields, uint8_t *count, int most,
                     const struct instruction *load, uint8_t size)
{
    int i = 0;
    while (i < *count && !is_at(&fields[i], load))
        i++;
    if (i == most || load->operand > UINT16_MAX)
        return -1;
    if (i == *count)
        fields[(*count)++] =
            (struct input_field){(uint8_t)load->index, size, (uint16_t)load->operand};
    else if (size > fields[i].size)
        fields[i].size = size;
    return i;
}

static bool add_pointers(struct input_plan *plan, const struct key_plan *key)
{
    for (size_t i = key->first_pointer; i < key->part_count; i++)
        if (add_field(plan->fields, &plan->pointer_count, INPUT_PLAN_MAX_POINTERS,
                      &key->parts[i].load, sizeof(uint64_t)) < 0)
            return false;
    return true;
}

static bool add_value(struct draft *draft, const struct instruction *load, uint8_t size)
{
    struct input_plan *plan = &draft->plan;
    int index = add_field(plan->fields + plan->pointer_count, &plan->value_count,
                          INPUT_PLAN_MAX_VALUES, load, size);
    if (index >= 0)
        draft->values |= UINT64_C(1) << index;
    return index >= 0;
}

/* Only a constant count or index tells which elements are read. */
static bool add_array(struct draft *draft, const struct instruction *code,
                      const struct instruction *read)
{
    const struct instruction *first = read->opcode == OP_EXTENT ? read - 1 : read;
    if (first[-1].opcode != OP_CONSTANT || is_landing(code, first))
        return false;
    struct instruction load;
    if (read->opcode == OP_ELEMENT)
        return !instruction_element(read, read[-1].operand, &load) ||
               add_value(draft, &load, instruction_argument_size(&load));
    for (int64_t i = 0; i < first[-1].operand && instruction_element(read, i, &load); i++)
        if (!add_value(draft, &load, instruction_argument_size(&load)))
            return false;
    return true;
}

static bool add_code(struct draft *draft, const struct key_plan *key,
                     const struct expression *expression)
{
    for (size_t i = 0; i < expression->count; i++) {
        const struct instruction *load = &expression->code[i];
        uint8_t size = instruction_argument_size(load);
        if (instruction_reads_array(load) && !add_array(draft, expression->code, load))
            return false;
        if (size && !address_is_only_classified(key, expression, load) &&
            !add_value(draft, load, size))
            return false;
    }
    return true;
}

/* What is left of the expression for the draft's ranks. Null when out of memory. */
static const struct expression *for_ranks(struct arena *arena, const struct draft *draft,
                                          const struct expression *expression)
{
    size_t count = expression->written_count + 1;
    struct instruction *written = arena_array(arena, count, sizeof(*written));
    if (!written)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const struct instruction *given = &expression->written[i];
        written[i] = *given;
        for (size_t k = 0; k < draft->plan.rank_count; k++)
            if (instruction_argument_size(given) == draft->plan.ranks[k].size &&
                is_at(&draft->plan.ranks[k], given))
                written[i] =
                    (struct instruction){OP_CONSTANT, given->slot, .operand = draft->ranks[k]};
    }
    const struct expression known = {.written = written, .written_count = count - 1};
    return simplify_expression(arena, &known, &(struct scope){0});
}

static bool add_expression(struct draft *draft, const struct key_plan *key,
                           const struct expression *expression)
{
    if (!expression || !draft->plan.rank_count)
        return !expression || add_code(draft, key, expression);
    struct arena arena = {0};
    const struct expression *left = for_ranks(&arena, draft, expression);
    bool fits = left && add_code(draft, key, left);
    arena_clear(&arena);
    return fits;
}

static bool add_part(struct draft *draft, const struct key_plan *key, const struct key_part *part)
{
    if (part->expression)
        return add_expression(draft, key, part->expression);
    return add_value(draft, &part->load,
                     part->kind == KEY_DIVISOR ? 0 : instruction_argument_size(&part->load));
}

static bool add_launch(struct draft *draft, const struct key_plan *key,
                       const struct variant *variant)
{
    bool fits =
        add_expression(draft, key, variant->when) && add_expression(draft, key, variant->shared);
    for (size_t i = 0; fits && i < 3; i++)
        fits = add_expression(draft, key, variant->block.values[i]) &&
               add_expression(draft, key, variant->grid.values[i]) &&
               add_expression(draft, key, variant->cluster.values[i]);
    return fits;
}

static bool add_variant(struct draft *draft, const struct key_plan *key,
                        const struct variant *variant)
{
    bool fits = add_launch(draft, key, variant);
    for (size_t i = 0; fits && i < variant->launch_count; i++)
        fits = add_launch(draft, key, &variant->launches[i]);
    for (size_t i = 0; fits && i < variant->scratch_count; i++)
        fits = add_expression(draft, key, variant->scratch[i].bytes);
    return fits;
}

static bool add_values(struct draft *draft, const struct rule *rule)
{
    const struct key_plan *key = rule->key;
    bool fits = add_expression(draft, key, rule->when);
    for (size_t i = 0; fits && i < key->first_pointer; i++)
        fits = add_part(draft, key, &key->parts[i]);
    for (size_t i = 0; fits && i < rule->variant_count; i++)
        fits = add_variant(draft, key, &rule->variants[i]);
    return fits;
}

static bool add_all_values(struct draft *draft, const struct rule *const *rules, size_t count)
{
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++)
        fits = add_values(draft, rules[i]);
    return fits;
}

/* A further rank is left out. Its arrays then leave the rules without a plan. */
static void add_ranks_in(struct input_plan *plan, const struct expression *expression)
{
    for (size_t i = 1; expression && i < expression->count; i++) {
        const struct instruction *load = &expression->code[i - 1];
        uint8_t size = instruction_argument_size(load);
        if (size && instruction_reads_array(load + 1))
            add_field(plan->ranks, &plan->rank_count, INPUT_PLAN_MAX_RANKS, load, size);
    }
}

/* Any arguments would make a right plan. These make a small one. */
static void add_ranks(struct input_plan *plan, const struct rule *rule)
{
    add_ranks_in(plan, rule->when);
    for (size_t i = 0; i < rule->key->first_pointer; i++)
        add_ranks_in(plan, rule->key->parts[i].expression);
    for (size_t i = 0; !plan->rank_count && i < rule->signature.field_count; i++)
        add_ranks_in(plan, rule->signature.fields[i].buffer.count);
}

/* With too many values, the plan stays as it is. */
static bool add_case(struct input_plan *plan, size_t number, const struct rule *const *rules,
                     size_t count)
{
    struct draft draft = {.plan = *plan};
    for (size_t i = plan->rank_count, digits = number; i-- > 0; digits /= plan->rank_limit) {
        const struct input_field *rank = &plan->ranks[i];
        draft.ranks[i] = (uint8_t)(digits % plan->rank_limit);
        if (!add_value(&draft,
                       &(struct instruction){.index = rank->parameter, .operand = rank->offset},
                       rank->size))
            return false;
    }
    if (!add_all_values(&draft, rules, count))
        return false;
    *plan = draft.plan;
    plan->values_of_case[number] = draft.values;
    return true;
}

bool input_plan_fill(struct input_plan *plan, const struct rule *const *rules, size_t count)
{
    *plan = (struct input_plan){0};
    for (size_t i = 0; i < count; i++) {
        if (!add_pointers(plan, rules[i]->key))
            return false;
        add_ranks(plan, rules[i]);
    }
    plan->rank_limit = plan->rank_count > 1 ? TWO_RANKS_LIMIT : ONE_RANK_LIMIT;
    size_t case_count = 1;
    for (size_t i = 0; i < plan->rank_count; i++)
        case_count *= plan->rank_limit;
    size_t added = 0;
    while (added < case_count && add_case(plan, added, rules, count))
        added++;
    return added > 0;
}

bool launch_inputs_read_by_rank(const struct input_plan *plan, void *const *arguments,
                                uint64_t *words)
{
    size_t number = 0;
    for (size_t i = 0; i < plan->rank_count; i++) {
        uint64_t rank = launch_inputs_read_field(&plan->ranks[i], arguments);
        if (rank >= plan->rank_limit)
            return false;
        number = number * plan->rank_limit + rank;
    }
    const struct input_field *fields = plan->fields + plan->pointer_count;
    uint64_t values = plan->values_of_case[number];
    for (size_t i = 0; i < plan->value_count; i++)
        words[i] = values >> i & 1 ? launch_inputs_read_field(&fields[i], arguments) : 0;
    return values != 0;
}
