#include "policy/address.h"

static bool is_pointer(const struct key_plan *plan, const struct instruction *load)
{
    for (size_t i = plan->first_pointer; load->opcode == OP_INT64 && i < plan->part_count; i++)
        if (plan->parts[i].load.index == load->index &&
            plan->parts[i].load.operand == load->operand)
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

static bool compares_pointers(const struct key_plan *plan, const struct instruction *left)
{
    return is_pointer(plan, left) && is_pointer(plan, left + 1) && left[1].keeps &&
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

bool address_is_only_classified(const struct key_plan *plan, const struct expression *expression,
                                const struct instruction *load)
{
    const struct instruction *code = expression->code;
    return is_pointer(plan, load) &&
           (ends_in_class(load + 1) || compares_pointers(plan, load) ||
            (load > code && compares_pointers(plan, load - 1) && !is_landing(code, load)));
}
