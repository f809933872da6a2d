#include "preload/ptx/analysis/indices.h"

enum form {
    SHAPELESS, /* The same under every block shape. */
    THREAD,
    BLOCK_SIZE,
    BLOCK,
    GRID_SIZE,
    BLOCK_START, /* blockIdx * blockDim */
    GLOBAL,      /* BLOCK_START + THREAD */
    OTHER,
};

struct term {
    uint8_t form;
    uint8_t dimension;
    bool is_shifted; /* Something shapeless has been added. */
};

static const struct term other = {.form = OTHER};

static struct term term_of(const struct term *terms, const struct ptx_operand *operand)
{
    if (operand->kind == PTX_SPECIAL && operand->index <= PTX_NCTAID)
        return (struct term){(uint8_t)(THREAD + operand->index), (uint8_t)operand->value, false};
    return operand->kind == PTX_REGISTER ? terms[operand->index] : (struct term){0};
}

static bool is_pair(struct term a, struct term b, enum form first, enum form second)
{
    return a.dimension == b.dimension &&
           ((a.form == first && b.form == second) || (a.form == second && b.form == first));
}

static struct term product(struct term a, struct term b)
{
    if ((!a.form && !b.form) || is_pair(a, b, GRID_SIZE, BLOCK_SIZE))
        return (struct term){0};
    return is_pair(a, b, BLOCK, BLOCK_SIZE) ? (struct term){BLOCK_START, a.dimension, false}
                                            : other;
}

static struct term sum(struct term a, struct term b)
{
    if (is_pair(a, b, BLOCK_START, THREAD))
        return (struct term){GLOBAL, a.dimension, a.is_shifted || b.is_shifted};
    struct term part = a.form ? a : b;
    if ((a.form && b.form) || (part.form && part.form != THREAD && part.form != BLOCK_START))
        return other;
    part.is_shifted = part.form != SHAPELESS;
    return part;
}

/* A sum or product can wrap, and widening it would then show where the block starts. */
static struct term copy(const struct ptx_instruction *instruction, struct term source)
{
    bool widens = instruction->first_type.bits > instruction->type.bits;
    return widens && (source.is_shifted || source.form == BLOCK_START) ? other : source;
}

static struct term derive(const struct ptx_code *code, const struct term *terms,
                          const struct ptx_instruction *instruction)
{
    const struct ptx_operand *operands = instruction->operands;
    bool is_shapeless = true;
    for (unsigned i = instruction->result_count; i < instruction->operand_count; i++)
        is_shapeless &= term_of(terms, &operands[i]).form == SHAPELESS;
    if (is_shapeless)
        return (struct term){0};
    bool is_wide = ptx_is_integer_form(instruction, ".wide");
    bool multiplies = is_wide || ptx_is_integer_form(instruction, ".lo");
    if (!(multiplies || ptx_is_integer_form(instruction, "")) || instruction->type.bits < 32 ||
        instruction->first_type.bits < 32 || operands[0].kind != PTX_REGISTER ||
        code->registers[operands[0].index].bits != instruction->first_type.bits << is_wide ||
        instruction->operand_count != ptx_opcodes[instruction->opcode].least_operands)
        return other;
    struct term first = term_of(terms, &operands[1]), second = term_of(terms, &operands[2]);
    switch (instruction->opcode) {
    case PTX_MOV_OP:
    case PTX_CVT_OP:
        return copy(instruction, first);
    case PTX_ADD_OP:
        return sum(first, second);
    case PTX_MUL_OP:
        return product(first, second);
    case PTX_MAD_OP:
        return sum(product(first, second), term_of(terms, &operands[3]));
    default:
        return other;
    }
}

static void note_specials(const struct ptx_instruction *instruction, struct ptx_indices *indices)
{
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const struct ptx_operand *operand = &instruction->operands[i];
        if (operand->kind == PTX_SPECIAL && operand->index <= PTX_NCTAID)
            indices->is_read[operand->index][operand->value] = true;
    }
}

static bool is_partial(struct term term)
{
    return term.form != SHAPELESS && term.form != GLOBAL;
}

int ptx_indices_find(const struct ptx_definitions *definitions, struct arena *arena,
                     struct ptx_indices *indices)
{
    const struct ptx_code *code = definitions->code;
    struct term *terms = arena_array(arena, code->register_count, sizeof(*terms));
    indices->global_dimensions = arena_array(arena, code->instruction_count, sizeof(uint8_t));
    if (!terms || !indices->global_dimensions)
        return -1;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        struct term term = derive(code, terms, instruction);
        if (is_partial(term) && term.form != OTHER &&
            ptx_only_definition(definitions, instruction->operands))
            terms[instruction->operands[0].index] = term;
    }
    /* Every part of the sum must have found a register, and be used only to build on it. */
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        struct term term = derive(code, terms, instruction);
        note_specials(instruction, indices);
        if (term.form == GLOBAL && !term.is_shifted && instruction->type.bits == 32 &&
            !ptx_has_modifiers(instruction, ".wide"))
            indices->global_dimensions[i] = term.dimension + 1;
        struct term kept =
            instruction->result_count ? term_of(terms, instruction->operands) : (struct term){0};
        indices->sees_blocks |= kept.form != (is_partial(term) ? term.form : SHAPELESS);
    }
    return 0;
}
