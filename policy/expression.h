/* Integer expressions over a launch: parsed once, then evaluated on the launch path. */
#ifndef KTUNE_POLICY_EXPRESSION_H
#define KTUNE_POLICY_EXPRESSION_H

#include "policy/instruction.h"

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
