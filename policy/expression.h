/* Integer expressions over a launch: parsed once, then evaluated on the launch path. */
#ifndef KTUNE_POLICY_EXPRESSION_H
#define KTUNE_POLICY_EXPRESSION_H

#include "policy/scope.h"

#include <stddef.h>
#include <string.h>

#define EXPRESSION_MAX_DEPTH 64

/* An instruction works on its slot. A second operand is in the slot after it, or with
 * OP_WITH_CONSTANT in the instruction. */
enum opcode {
    OP_INT8,
    OP_INT16,
    OP_INT32,
    OP_UINT8,
    OP_UINT16,
    OP_UINT32,
    OP_INT64,

    OP_CONSTANT,
    OP_PARAM,
    OP_GLOBAL,
    OP_GRID,
    OP_BLOCK,
    OP_THREADS,
    OP_SHARED,
    OP_SMS,
    OP_CC,
    OP_MAX_SHARED,

    OP_JUMP,
    OP_JUMP_IF_ZERO,
    OP_JUMP_UNLESS_ZERO,

    OP_NEGATE,
    OP_NOT,
    OP_TRUTH,
    OP_COMPLEMENT,
    OP_NEXT_POW2,

    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_AND,
    OP_XOR,
    OP_OR,
    OP_CEIL_DIV,
    OP_MIN,
    OP_MAX,
    OP_ALIGNED,

    OP_END,

    /* The slot holds how many elements to take. The operand is a struct array_operand. */
    OP_PRODUCT,
    OP_EXTENT_SIZES, /* Only names the sizes for the OP_EXTENT that follows it. */
    OP_EXTENT,
    OP_ELEMENT, /* Here the slot holds an index. */

    OP_WITH_CONSTANT = 64, /* Added to the opcodes from OP_ADD to OP_ALIGNED. */
};

struct instruction {
    uint8_t opcode;
    uint8_t slot;
    uint16_t index;  /* Of a parameter, param, global or dimension. */
    uint8_t keeps;   /* For a load: its slot if the value before it is still needed, else 0. */
    int64_t operand; /* A constant, an offset in the parameter, or how many to jump over. */
};

/* Integers at even distances within the instruction's parameter. */
struct array_operand {
    uint16_t offset;
    uint16_t step;
    uint16_t length;
    uint16_t load; /* An opcode up to OP_INT64. */
};

static inline bool instruction_reads_array(const struct instruction *instruction)
{
    return instruction->opcode >= OP_PRODUCT && instruction->opcode <= OP_ELEMENT;
}

/* Gives the load of one of its elements. False outside the array. */
static inline bool instruction_element(const struct instruction *read, int64_t index,
                                       struct instruction *load)
{
    struct array_operand array;
    memcpy(&array, &read->operand, sizeof array);
    if (index < 0 || index >= array.length)
        return false;
    *load = (struct instruction){.opcode = (uint8_t)array.load,
                                 .index = read->index,
                                 .operand = array.offset + index * array.step};
    return true;
}

/* Runs up to OP_END. False on overflow or division by zero. */
bool instruction_run(const struct instruction *code, const struct scope *scope, int64_t *value);

/* The bytes that it loads from an argument, or 0 for any other instruction. */
static inline uint8_t instruction_argument_size(const struct instruction *instruction)
{
    static const uint8_t sizes[] = {
        [OP_INT8] = 1,  [OP_UINT8] = 1,  [OP_INT16] = 2, [OP_UINT16] = 2,
        [OP_INT32] = 4, [OP_UINT32] = 4, [OP_INT64] = 8,
    };
    return instruction->opcode <= OP_INT64 ? sizes[instruction->opcode] : 0;
}

/* For the opcodes up to OP_INT64. */
static inline int64_t instruction_argument(const struct instruction *load, enum opcode opcode,
                                           const struct scope *scope)
{
    const char *bytes = (const char *)scope->arguments[load->index] + load->operand;
    uint16_t two;
    uint32_t four;
    int64_t eight;
    switch (opcode) {
    case OP_INT8:
        return *(const int8_t *)bytes;
    case OP_UINT8:
        return *(const uint8_t *)bytes;
    case OP_INT16:
    case OP_UINT16:
        memcpy(&two, bytes, sizeof(two));
        return opcode == OP_INT16 ? (int64_t)(int16_t)two : (int64_t)two;
    case OP_INT32:
    case OP_UINT32:
        memcpy(&four, bytes, sizeof(four));
        return opcode == OP_INT32 ? (int64_t)(int32_t)four : (int64_t)four;
    default:
        memcpy(&eight, bytes, sizeof(eight));
        return eight;
    }
}

struct expression {
    const char *text;
    const struct instruction *written; /* As parsed, with an OP_END past the count. Never run. */
    size_t written_count;
    size_t count;
    struct instruction code[]; /* Simplified. The last is the OP_END. */
};

/* False on overflow or division by zero. A pointer's value is its address. Takes no lock and
 * allocates nothing. */
static inline bool expression_evaluate(const struct expression *expression,
                                       const struct scope *scope, int64_t *value)
{
    /* Most of those that a launch meets are one number or one name. */
    const struct instruction *first = expression->code;
    if (expression->count > 2)
        return instruction_run(first, scope, value);
    if (first->opcode == OP_CONSTANT)
        *value = first->operand;
    else if (first->opcode == OP_INT64)
        *value = instruction_argument(first, OP_INT64, scope);
    else if (first->opcode == OP_INT32)
        *value = instruction_argument(first, OP_INT32, scope);
    else if (first->opcode == OP_GRID)
        *value = scope->shape->grid[first->index];
    else
        return instruction_run(first, scope, value);
    return true;
}

/* Whether a `when` holds: a null one does, and one that cannot be evaluated does not. */
static inline bool expression_holds(const struct expression *when, const struct scope *scope)
{
    int64_t value;
    return !when || (expression_evaluate(when, scope, &value) && value);
}

/* As the policy spells it. */
static inline const char *expression_text(const struct expression *expression)
{
    return expression->text;
}

#endif
