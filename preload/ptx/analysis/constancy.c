#include "preload/ptx/analysis/constancy.h"

#include <string.h>

#define MOST_STEPS 64

/* What is computed from several values has the greatest of theirs. */
enum constancy {
    ALWAYS_CONSTANT,
    MAYBE_CONSTANT,
    NEVER_CONSTANT,
};

/* A load from a buffer that the kernel writes can be replaced by what was stored. Shared memory has
 * a barrier in between, or is volatile. */
static bool loads_unknown(const struct ptx_kernel *kernel, const struct ptx_instruction *load)
{
    if (load->space != PTX_GLOBAL)
        return load->space == PTX_SHARED ||
               (load->space == PTX_PARAM && !ptx_type_is_integer(load->type));
    if (!ptx_has_modifiers(load, ""))
        return true;
    uint32_t root = ptx_root_of(&kernel->origins, load, ptx_address_of(load));
    uint32_t symbol_count = kernel->code.symbol_count;
    return root != PTX_NONE && root >= symbol_count &&
           !kernel->facts.pointers[root - symbol_count].is_written;
}

static enum constancy find_constancy(const struct ptx_kernel *kernel,
                                     const struct ptx_operand *operand, unsigned *steps)
{
    if (operand->kind == PTX_INTEGER || operand->kind == PTX_FLOAT_BITS)
        return ALWAYS_CONSTANT;
    const struct ptx_instruction *definition = ptx_only_definition(&kernel->definitions, operand);
    if (!definition || ++*steps > MOST_STEPS)
        return MAYBE_CONSTANT;
    if (definition->effects & PTX_READS)
        return loads_unknown(kernel, definition) ? NEVER_CONSTANT : MAYBE_CONSTANT;
    enum constancy most = ALWAYS_CONSTANT;
    for (unsigned i = definition->result_count; i < definition->operand_count; i++) {
        enum constancy own = find_constancy(kernel, &definition->operands[i], steps);
        most = own > most ? own : most;
    }
    /* One constant can settle a choice, or a product or mask of integers. */
    bool needs_all = definition->opcode == PTX_MOV_OP || definition->opcode == PTX_CVT_OP ||
                     (!ptx_type_is_integer(definition->type) && definition->opcode != PTX_SELP_OP &&
                      definition->opcode != PTX_SLCT_OP);
    return most == NEVER_CONSTANT && !needs_all ? MAYBE_CONSTANT : most;
}

static enum constancy constancy_at(const struct ptx_kernel *kernel,
                                   const struct ptx_instruction *instruction, unsigned place)
{
    unsigned steps = 0;
    return find_constancy(kernel, &instruction->operands[place], &steps);
}

static void hide(struct ptx_kernel *kernel, const struct ptx_instruction *instruction,
                 unsigned place)
{
    if (constancy_at(kernel, instruction, place) == MAYBE_CONSTANT)
        kernel->hidden_operands[instruction - kernel->code.instructions] |= 1U << place;
}

static bool is_approximate(const struct ptx_instruction *instruction)
{
    return strstr(instruction->modifiers, ".approx") || strstr(instruction->modifiers, ".full");
}

/* The assembler combines no instructions on doubles in the ways below. */
static bool is_short_float(const struct ptx_instruction *instruction, enum ptx_opcode opcode)
{
    struct ptx_type type = instruction->type;
    return instruction->opcode == opcode &&
           (type.kind == PTX_NARROW_FLOAT || (type.kind == PTX_FLOAT && type.bits == 32));
}

static bool is_same(const struct ptx_operand *a, const struct ptx_operand *b)
{
    return a->kind == b->kind && a->index == b->index && a->value == b->value;
}

/* A minimum or a maximum, as the opcode says, or a choice between two floats that it compares. */
static bool is_limit(const struct ptx_kernel *kernel, const struct ptx_instruction *instruction,
                     enum ptx_opcode opcode)
{
    if (instruction->opcode != PTX_SELP_OP)
        return is_short_float(instruction, opcode);
    const struct ptx_operand *own = instruction->operands;
    const struct ptx_instruction *test = ptx_only_definition(&kernel->definitions, &own[3]);
    if (!test || !is_short_float(test, PTX_SETP_OP))
        return false;
    const struct ptx_operand *compared = test->operands + test->result_count;
    return (is_same(&compared[0], &own[1]) && is_same(&compared[1], &own[2])) ||
           (is_same(&compared[0], &own[2]) && is_same(&compared[1], &own[1]));
}

/* The assembler makes one instruction of an unrounded product and a power of two that scales it,
 * which rounds a tiny product otherwise. A factor of 1 it drops, and may then fuse across it. Of
 * max(min(x, 1), 0) it makes a saturation, which gives 0 for a NaN and not 1. */
static void hide_in_pair(struct ptx_kernel *kernel, const struct ptx_instruction *inner,
                         const struct ptx_instruction *outer, unsigned other_place)
{
    if (outer->opcode == PTX_MUL_OP) {
        if ((is_short_float(inner, PTX_MUL_OP) || is_short_float(inner, PTX_DIV_OP)) &&
            !strstr(inner->modifiers, ".r"))
            hide(kernel, outer, other_place);
    } else if (is_limit(kernel, inner, PTX_MIN_OP)) {
        hide(kernel, outer, other_place);
        for (unsigned place = 1; place <= 2; place++)
            if (constancy_at(kernel, inner, 3 - place) != ALWAYS_CONSTANT)
                hide(kernel, inner, place);
    }
}

/* Follows a value that `outer` has at that place back through copies, choices, and differences
 * that may take zero away. */
static void keep_apart(struct ptx_kernel *kernel, const struct ptx_instruction *outer,
                       unsigned place, const struct ptx_operand *value, unsigned *steps)
{
    const struct ptx_definitions *definitions = &kernel->definitions;
    if (value->kind != PTX_REGISTER)
        return;
    for (uint32_t i = definitions->starts[value->index];
         i < definitions->starts[value->index + 1] && ++*steps <= MOST_STEPS; i++) {
        const struct ptx_instruction *inner =
            &kernel->code.instructions[definitions->instructions[i]];
        hide_in_pair(kernel, inner, outer, 3 - place);
        if (ptx_is_copy(inner) || inner->opcode == PTX_SELP_OP ||
            (inner->opcode == PTX_SUB_OP && constancy_at(kernel, inner, 2) == MAYBE_CONSTANT))
            keep_apart(kernel, outer, place, &inner->operands[1], steps);
        if (inner->opcode == PTX_SELP_OP)
            keep_apart(kernel, outer, place, &inner->operands[2], steps);
    }
}

int ptx_constancy_find(struct ptx_kernel *kernel)
{
    const struct ptx_code *code = &kernel->code;
    kernel->hidden_operands = arena_array(&kernel->arena, code->instruction_count, sizeof(uint8_t));
    if (!kernel->hidden_operands)
        return -1;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        for (unsigned place = 1; place <= 2 && place < instruction->operand_count; place++) {
            unsigned steps = 0;
            /* The assembler works out an approximation of a constant, and rounds it otherwise. */
            if (is_approximate(instruction))
                hide(kernel, instruction, place);
            else if (is_short_float(instruction, PTX_MUL_OP) ||
                     is_limit(kernel, instruction, PTX_MAX_OP))
                keep_apart(kernel, instruction, place, &instruction->operands[place], &steps);
        }
    }
    return 0;
}
