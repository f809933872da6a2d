#include "policy/expression.h"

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

_Static_assert(sizeof(struct array_operand) == sizeof(int64_t), "an array is one operand");

static bool read_element(const struct instruction *instruction, const struct scope *scope,
                         int64_t index, int64_t *value)
{
    struct instruction load;
    if (!instruction_element(instruction, index, &load))
        return false;
    *value = instruction_argument(&load, load.opcode, scope);
    return true;
}

/* These two replace the number of elements by their result. */
__attribute__((noinline)) static bool product(const struct instruction *factors,
                                              const struct scope *scope, int64_t *value)
{
    int64_t count = *value;
    *value = 1;
    for (int64_t i = 0, factor; i < count; i++)
        if (!read_element(factors, scope, i, &factor) ||
            __builtin_mul_overflow(*value, factor, value))
            return false;
    return count >= 0;
}

__attribute__((noinline)) static bool extent(const struct instruction *strides,
                                             const struct scope *scope, int64_t *value)
{
    int64_t count = *value;
    *value = 0;
    for (int64_t i = 0, size, stride; i < count; i++)
        if (!read_element(strides - 1, scope, i, &size) ||
            !read_element(strides, scope, i, &stride) || __builtin_sub_overflow(size, 1, &size) ||
            __builtin_mul_overflow(size, stride, &size) ||
            __builtin_add_overflow(*value, size, value))
            return false;
    return count >= 0;
}

/* The last slot in use stays in a register, `top`. The one before slot n is in below[n]. */
#define LOAD(opcode, value)                                                                        \
    case opcode:                                                                                   \
        below[now->keeps] = top;                                                                   \
        top = (value);                                                                             \
        continue

#define UNARY(opcode, value)                                                                       \
    case opcode:                                                                                   \
        top = (value);                                                                             \
        continue

#define CHECKED(opcode, succeeds)                                                                  \
    case opcode:                                                                                   \
        right = top;                                                                               \
        top = below[now->slot + 1];                                                                \
        if (!(succeeds))                                                                           \
            return false;                                                                          \
        continue;                                                                                  \
    case (opcode) + OP_WITH_CONSTANT:                                                              \
        right = now->operand;                                                                      \
        if (!(succeeds))                                                                           \
            return false;                                                                          \
        continue

#define BINARY(opcode, value) CHECKED(opcode, (top = (value), true))

bool instruction_run(const struct instruction *code, const struct scope *scope, int64_t *value)
{
    int64_t below[EXPRESSION_MAX_DEPTH + 1];
    int64_t top = 0;
    int64_t right;
    for (const struct instruction *now = code;; now++) {
        switch (now->opcode) {
            LOAD(OP_INT8, instruction_argument(now, OP_INT8, scope));
            LOAD(OP_INT16, instruction_argument(now, OP_INT16, scope));
            LOAD(OP_INT32, instruction_argument(now, OP_INT32, scope));
            LOAD(OP_UINT8, instruction_argument(now, OP_UINT8, scope));
            LOAD(OP_UINT16, instruction_argument(now, OP_UINT16, scope));
            LOAD(OP_UINT32, instruction_argument(now, OP_UINT32, scope));
            LOAD(OP_INT64, instruction_argument(now, OP_INT64, scope));
            LOAD(OP_CONSTANT, now->operand);
            LOAD(OP_PARAM, scope->params[now->index]);
            LOAD(OP_GLOBAL, (int64_t)scope->globals[now->index]);
            LOAD(OP_GRID, scope->shape->grid[now->index]);
            LOAD(OP_BLOCK, scope->shape->block[now->index]);
            LOAD(OP_SHARED, scope->shape->shared);
            LOAD(OP_SMS, scope->device->sms);
            LOAD(OP_CC, scope->device->cc);
            LOAD(OP_MAX_SHARED, scope->device->max_shared);

            UNARY(OP_NOT, !top);
            UNARY(OP_TRUTH, top != 0);
            UNARY(OP_COMPLEMENT, ~top);

            CHECKED(OP_ADD, !__builtin_add_overflow(top, right, &top));
            CHECKED(OP_SUBTRACT, !__builtin_sub_overflow(top, right, &top));
            CHECKED(OP_MULTIPLY, !__builtin_mul_overflow(top, right, &top));
            CHECKED(OP_DIVIDE, divide(&top, right, OP_DIVIDE));
            CHECKED(OP_REMAINDER, divide(&top, right, OP_REMAINDER));
            CHECKED(OP_CEIL_DIV, divide(&top, right, OP_CEIL_DIV));
            CHECKED(OP_SHIFT_LEFT, shift(&top, right, OP_SHIFT_LEFT));
            CHECKED(OP_SHIFT_RIGHT, shift(&top, right, OP_SHIFT_RIGHT));
            CHECKED(OP_ALIGNED, aligned(&top, right));
            BINARY(OP_LESS, top < right);
            BINARY(OP_LESS_EQUAL, top <= right);
            BINARY(OP_GREATER, top > right);
            BINARY(OP_GREATER_EQUAL, top >= right);
            BINARY(OP_EQUAL, top == right);
            BINARY(OP_NOT_EQUAL, top != right);
            BINARY(OP_AND, top & right);
            BINARY(OP_XOR, top ^ right);
            BINARY(OP_OR, top | right);
            BINARY(OP_MIN, top < right ? top : right);
            BINARY(OP_MAX, top > right ? top : right);
        case OP_THREADS:
            below[now->keeps] = top;
            if (__builtin_mul_overflow(scope->shape->grid[now->index],
                                       scope->shape->block[now->index], &top))
                return false;
            continue;
        case OP_NEGATE:
            if (__builtin_sub_overflow(0, top, &top))
                return false;
            continue;
        case OP_NEXT_POW2:
            if (!next_pow2(&top))
                return false;
            continue;
        case OP_PRODUCT:
        case OP_EXTENT: {
            int64_t result =
                top; /* Passing the address of `top` would take it out of its register. */
            if (!(now->opcode == OP_PRODUCT ? product : extent)(now, scope, &result))
                return false;
            top = result;
            continue;
        }
        case OP_ELEMENT: {
            int64_t result;
            if (!read_element(now, scope, top, &result))
                return false;
            top = result;
            continue;
        }
        case OP_EXTENT_SIZES:
            continue;
        case OP_JUMP:
            now += now->operand;
            continue;
        case OP_JUMP_IF_ZERO:
            if (!top)
                now += now->operand;
            continue;
        case OP_JUMP_UNLESS_ZERO:
            if (top)
                now += now->operand;
            continue;
        case OP_END:
            *value = top;
            return true;
        default:
            return false;
        }
    }
}
