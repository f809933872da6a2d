#include "preload/ptx/analysis/constancy.h"

#define MOST_STEPS 64

/* What is computed from several values has the greatest of theirs. */
enum constancy {
    ALWAYS_CONSTANT,
    MAYBE_CONSTANT,
    NEVER_CONSTANT,
};

static enum constancy find_constancy(const struct ptx_definitions *definitions,
                                     const struct ptx_operand *operand, unsigned *steps)
{
    if (operand->kind == PTX_INTEGER || operand->kind == PTX_FLOAT_BITS)
        return ALWAYS_CONSTANT;
    const struct ptx_instruction *definition = ptx_only_definition(definitions, operand);
    if (!definition || ++*steps > MOST_STEPS)
        return MAYBE_CONSTANT;
    bool is_integer = ptx_type_is_integer(definition->type);
    if (definition->effects & PTX_READS)
        return definition->space == PTX_GLOBAL || definition->space == PTX_SHARED ||
                       (definition->space == PTX_PARAM && !is_integer)
                   ? NEVER_CONSTANT
                   : MAYBE_CONSTANT;
    enum constancy most = ALWAYS_CONSTANT;
    for (unsigned i = definition->result_count; i < definition->operand_count; i++) {
        enum constancy own = find_constancy(definitions, &definition->operands[i], steps);
        most = own > most ? own : most;
    }
    /* One constant can settle a choice, or a product or mask of integers. */
    bool needs_all =
        definition->opcode == PTX_MOV_OP || definition->opcode == PTX_CVT_OP ||
        (!is_integer && definition->opcode != PTX_SELP_OP && definition->opcode != PTX_SLCT_OP);
    return most == NEVER_CONSTANT && !needs_all ? MAYBE_CONSTANT : most;
}

bool ptx_may_become_constant(const struct ptx_definitions *definitions,
                             const struct ptx_operand *operand)
{
    unsigned steps = 0;
    return find_constancy(definitions, operand, &steps) == MAYBE_CONSTANT;
}
