#include "policy/expression.h"

#include "policy/instruction.h"

static inline bool can_divide(int64_t a, int64_t b)
{
    return b != 0 && !(a == INT64_MIN && b == -1);
}

static inline bool is_power_of_two(int64_t n)
{
    return n > 0 && (n & (n - 1)) == 0;
}

/* Divisors are mostly powers of two, and a division costs as much as a whole short expression. */
static inline bool divide(int64_t *a, int64_t b, enum opcode opcode)
{
    int64_t quotient;
    if (*a >= 0 && is_power_of_two(b))
        quotient = *a >> __builtin_ctzll((uint64_t)b);
    else if (can_divide(*a, b))
        quotient = *a / b;
    else
        return false;
    int64_t remainder = *a - quotient * b;
    if (opcode == OP_CEIL_DIV)
        quotient += remainder != 0 && (remainder < 0) == (b < 0);
    *a = opcode == OP_REMAINDER ? remainder : quotient;
    return true;
}

static inline bool shift(int64_t *a, int64_t bits, enum opcode opcode)
{
    if (bits < 0 || bits > 63)
        return false;
    if (opcode == OP_SHIFT_LEFT)
        return !__builtin_mul_overflow(*a, UINT64_C(1) << bits, a);
    *a >>= bits;
    return true;
}

static inline bool next_pow2(int64_t *n)
{
    if (*n > INT64_C(1) << 62)
        return false;
    *n = *n <= 1 ? 1 : INT64_C(2) << (63 - __builtin_clzll((uint64_t)*n - 1));
    return true;
}

static inline bool aligned(int64_t *address, int64_t bytes)
{
    if (bytes <= 0)
        return false;
    *address = is_power_of_two(bytes) ? (*address & (bytes - 1)) == 0
                                      : (uint64_t)*address % (uint64_t)bytes == 0;
    return true;
}

static inline bool set(int64_t *slot, int64_t value)
{
    *slot = value;
    return true;
}

/* One switch over all opcodes makes one jump an instruction. */
static inline bool step(const struct instruction **next, const struct scope *scope, int64_t *slots)
{
    const struct instruction *now = (*next)++;
    const struct shape *shape = scope->shape;
    int64_t *a = slots + now->slot;
    const int64_t *b = a + 1;
    switch ((enum opcode)now->opcode) {
    case OP_INT8:
    case OP_INT16:
    case OP_UINT8:
    case OP_UINT16:
    case OP_UINT32:
        return set(a, instruction_argument(now, now->opcode, scope));
    case OP_INT32:
        return set(a, instruction_argument(now, OP_INT32, scope));
    case OP_INT64:
        return set(a, instruction_argument(now, OP_INT64, scope));
    case OP_CONSTANT:
        return set(a, now->operand);
    case OP_PARAM:
        return set(a, scope->params[now->index]);
    case OP_GLOBAL:
        return set(a, (int64_t)scope->globals[now->index]);
    case OP_GRID:
        return set(a, shape->grid[now->index]);
    case OP_BLOCK:
        return set(a, shape->block[now->index]);
    case OP_THREADS:
        return !__builtin_mul_overflow(shape->grid[now->index], shape->block[now->index], a);
    case OP_SHARED:
        return set(a, shape->shared);
    case OP_SMS:
        return set(a, scope->device->sms);
    case OP_CC:
        return set(a, scope->device->cc);
    case OP_MAX_SHARED:
        return set(a, scope->device->max_shared);
    case OP_JUMP:
        *next += now->operand;
        return true;
    case OP_JUMP_IF_ZERO:
        *next += *a ? 0 : now->operand;
        return true;
    case OP_JUMP_UNLESS_ZERO:
        *next += *a ? now->operand : 0;
        return true;
    case OP_NEGATE:
        return !__builtin_sub_overflow(0, *a, a);
    case OP_NOT:
        return set(a, !*a);
    case OP_TRUTH:
        return set(a, *a != 0);
    case OP_COMPLEMENT:
        return set(a, ~*a);
    case OP_NEXT_POW2:
        return next_pow2(a);
    case OP_ADD:
        return !__builtin_add_overflow(*a, *b, a);
    case OP_SUBTRACT:
        return !__builtin_sub_overflow(*a, *b, a);
    case OP_MULTIPLY:
        return !__builtin_mul_overflow(*a, *b, a);
    case OP_DIVIDE:
    case OP_REMAINDER:
    case OP_CEIL_DIV:
        return divide(a, *b, now->opcode);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
        return shift(a, *b, now->opcode);
    case OP_LESS:
        return set(a, *a < *b);
    case OP_LESS_EQUAL:
        return set(a, *a <= *b);
    case OP_GREATER:
        return set(a, *a > *b);
    case OP_GREATER_EQUAL:
        return set(a, *a >= *b);
    case OP_EQUAL:
        return set(a, *a == *b);
    case OP_NOT_EQUAL:
        return set(a, *a != *b);
    case OP_AND:
        return set(a, *a & *b);
    case OP_XOR:
        return set(a, *a ^ *b);
    case OP_OR:
        return set(a, *a | *b);
    case OP_MIN:
        return set(a, *a < *b ? *a : *b);
    case OP_MAX:
        return set(a, *a > *b ? *a : *b);
    case OP_ALIGNED:
        return aligned(a, *b);
    }
    return false;
}

bool expression_evaluate(const struct expression *expression, const struct scope *scope,
                         int64_t *value)
{
    int64_t slots[EXPRESSION_MAX_DEPTH + 1];
    slots[0] = slots[1] = 0;
    const struct instruction *next = expression->code;
    const struct instruction *end = next + expression->count;
    while (next < end)
        if (!step(&next, scope, slots))
            return false;
    *value = slots[0];
    return true;
}

bool expression_holds(const struct expression *when, const struct scope *scope)
{
    int64_t value;
    return !when || (expression_evaluate(when, scope, &value) && value);
}

const char *expression_text(const struct expression *expression)
{
    return expression->text;
}
