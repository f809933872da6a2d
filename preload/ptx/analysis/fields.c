#include "preload/ptx/analysis/fields.h"

#define AS_NUMBER (PTX_USED_AS_INTEGER | PTX_USED_AS_FLOAT)
#define AS_ADDRESS (PTX_USED_IN_ADDRESS | PTX_USED_AS_POINTER)

/* Whether the operand is made in a way that no pointer is: as a constant, a product or a widened
 * word, or as a sum of such. */
static bool is_offset(const struct ptx_definitions *definitions, const struct ptx_operand *operand,
                      unsigned depth)
{
    const struct ptx_instruction *source = ptx_only_definition(definitions, operand);
    if (!source || !depth)
        return operand->kind == PTX_INTEGER;
    switch (source->opcode) {
    case PTX_MUL_OP:
    case PTX_SHL_OP:
    case PTX_CVT_OP:
        return true;
    case PTX_ADD_OP:
    case PTX_SUB_OP:
        return is_offset(definitions, &source->operands[1], depth - 1) &&
               is_offset(definitions, &source->operands[2], depth - 1);
    default:
        return ptx_is_copy(source) && is_offset(definitions, &source->operands[1], depth - 1);
    }
}

static void mark_term(struct ptx_marks *marks, const struct ptx_operand *term,
                      const struct ptx_operand *other, unsigned marked)
{
    bool stands_alone = is_offset(marks->definitions, other, 3);
    ptx_marks_add(marks, term, marked & (stands_alone ? AS_ADDRESS : PTX_USED_IN_ADDRESS));
}

static void follow(struct ptx_marks *marks, const struct ptx_instruction *definition,
                   unsigned marked)
{
    const struct ptx_operand *sources = definition->operands + definition->result_count;
    if (ptx_is_copy(definition) || definition->opcode == PTX_SELP_OP)
        ptx_marks_add(marks, &sources[0], marked);
    if (definition->opcode == PTX_SELP_OP)
        ptx_marks_add(marks, &sources[1], marked);
    if (definition->type.bits != 64 && !ptx_has_modifiers(definition, ".wide"))
        return;
    marked &= ~(unsigned)AS_NUMBER;
    if (definition->opcode == PTX_CVTA_OP && marked)
        ptx_marks_add(marks, &sources[0], definition->space == PTX_GLOBAL ? AS_ADDRESS : 0);
    if (definition->opcode == PTX_MAD_OP)
        ptx_marks_add(marks, &sources[2], marked);
    if (definition->opcode == PTX_ADD_OP || definition->opcode == PTX_SUB_OP ||
        definition->opcode == PTX_AND_OP || definition->opcode == PTX_OR_OP) {
        mark_term(marks, &sources[0], &sources[1], marked);
        mark_term(marks, &sources[1], &sources[0],
                  definition->opcode == PTX_SUB_OP ? marked & PTX_USED_IN_ADDRESS : marked);
    }
}

static unsigned use_by(const struct ptx_instruction *instruction, const struct ptx_operand *source)
{
    if (ptx_is_address(source)) {
        bool is_global = ptx_space_of(instruction, source) <= PTX_GLOBAL;
        return is_global && !(instruction->effects & PTX_ELSEWHERE) ? AS_ADDRESS : 0;
    }
    if (!ptx_type_is_integer(instruction->type))
        return PTX_USED_AS_FLOAT;
    bool passes_on = instruction->opcode == PTX_MOV_OP || instruction->opcode == PTX_SELP_OP ||
                     instruction->effects & PTX_WRITES;
    return passes_on ? 0 : PTX_USED_AS_INTEGER;
}

static void add_field(struct ptx_fields *fields, struct argument_field place, unsigned uses)
{
    size_t i = 0;
    while (i < fields->count && !ptx_same_field(fields->items[i].place, place))
        i++;
    if (i == PTX_MAX_FIELDS)
        return;
    fields->count += i == fields->count;
    fields->items[i].place = place;
    fields->items[i].uses |= place.size == 8 ? uses : uses & AS_NUMBER;
}

int ptx_fields_find(const struct ptx_definitions *definitions, struct arena *arena,
                    struct ptx_fields *fields)
{
    const struct ptx_code *code = definitions->code;
    struct ptx_marks marks;
    if (ptx_marks_start(definitions, arena, &marks) < 0)
        return -1;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        const struct ptx_operand *operands = instruction->operands;
        for (unsigned k = instruction->result_count; k < instruction->operand_count; k++)
            ptx_marks_add(&marks, &operands[k], use_by(instruction, &operands[k]));
        if (ptx_is_copy(instruction) && operands[0].kind == PTX_REGISTER &&
            code->registers[operands[0].index].kind == PTX_FLOAT)
            ptx_marks_add(&marks, &operands[1], PTX_USED_AS_FLOAT);
    }
    ptx_marks_spread(&marks, follow);
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *load = &code->instructions[i];
        if (ptx_loads_argument(code, load))
            add_field(fields, ptx_loaded_field(load),
                      ptx_type_is_integer(load->type) ? marks.of[load->operands[0].index]
                                                      : PTX_USED_AS_FLOAT);
    }
    return 0;
}
