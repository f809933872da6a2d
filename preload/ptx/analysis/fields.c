#include "preload/ptx/analysis/fields.h"

#define AS_NUMBER (PTX_USED_AS_INTEGER | PTX_USED_AS_FLOAT)
#define AS_ADDRESS (PTX_USED_IN_ADDRESS | PTX_USED_AS_POINTER)
#define AS_WHOLE_ADDRESS (AS_ADDRESS | PTX_USED_AS_GLOBAL)
#define MAY_POINT (1U << 7) /* A mark that says how a register is made, and does not spread. */
#define MOST_PASSES 16

static bool may_point(const struct ptx_marks *marks, const struct ptx_operand *operand)
{
    if (operand->kind == PTX_REGISTER)
        return marks->of[operand->index] & MAY_POINT;
    return operand->kind == PTX_SYMBOL;
}

/* No pointer is a constant, a product or a widened word, or a sum of such. */
static bool may_make_pointer(const struct ptx_marks *marks,
                             const struct ptx_instruction *definition)
{
    const struct ptx_operand *sources = definition->operands + definition->result_count;
    switch (definition->opcode) {
    case PTX_MUL_OP:
    case PTX_SHL_OP:
    case PTX_SHR_OP:
    case PTX_DIV_OP:
    case PTX_REM_OP:
    case PTX_CVT_OP:
        return false;
    case PTX_MAD_OP:
        return may_point(marks, &sources[2]);
    case PTX_ADD_OP:
    case PTX_SUB_OP:
    case PTX_AND_OP:
    case PTX_OR_OP:
    case PTX_SELP_OP:
        return may_point(marks, &sources[0]) || may_point(marks, &sources[1]);
    default:
        return !ptx_is_copy(definition) || may_point(marks, &sources[0]);
    }
}

static void mark_possible_pointers(struct ptx_marks *marks)
{
    const struct ptx_code *code = marks->definitions->code;
    bool has_changed = true;
    for (int pass = 0; has_changed; pass++) {
        has_changed = false;
        for (uint32_t i = 0; i < code->instruction_count; i++) {
            const struct ptx_instruction *definition = &code->instructions[i];
            for (unsigned k = 0; k < definition->result_count; k++) {
                const struct ptx_operand *result = &definition->operands[k];
                if (result->kind != PTX_REGISTER || may_point(marks, result) ||
                    (pass < MOST_PASSES && !may_make_pointer(marks, definition)))
                    continue;
                marks->of[result->index] |= MAY_POINT;
                has_changed = true;
            }
        }
    }
}

static void mark_term(struct ptx_marks *marks, const struct ptx_operand *term,
                      const struct ptx_operand *other, unsigned marked)
{
    ptx_marks_add(marks, term,
                  marked & (may_point(marks, other) ? PTX_USED_IN_ADDRESS : AS_ADDRESS));
}

static void follow(struct ptx_marks *marks, const struct ptx_instruction *definition,
                   unsigned marked)
{
    const struct ptx_operand *sources = definition->operands + definition->result_count;
    marked &= ~MAY_POINT;
    if (ptx_is_copy(definition) || definition->opcode == PTX_SELP_OP)
        ptx_marks_add(marks, &sources[0], marked);
    if (definition->opcode == PTX_SELP_OP)
        ptx_marks_add(marks, &sources[1], marked);
    if (definition->type.bits != 64 && !ptx_has_modifiers(definition, ".wide"))
        return;
    marked &= AS_ADDRESS;
    if (definition->opcode == PTX_CVTA_OP && marked)
        ptx_marks_add(marks, &sources[0], definition->space == PTX_GLOBAL ? AS_WHOLE_ADDRESS : 0);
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
        return is_global && !(instruction->effects & PTX_ELSEWHERE) ? AS_WHOLE_ADDRESS : 0;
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
    fields->items[i].uses |= uses & (place.size == 8 ? AS_NUMBER | AS_WHOLE_ADDRESS : AS_NUMBER);
}

int ptx_fields_find(const struct ptx_definitions *definitions, struct arena *arena,
                    struct ptx_fields *fields)
{
    const struct ptx_code *code = definitions->code;
    struct ptx_marks marks;
    if (ptx_marks_start(definitions, arena, &marks) < 0)
        return -1;
    mark_possible_pointers(&marks);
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

unsigned ptx_field_uses(const struct ptx_fields *fields, struct argument_field place)
{
    for (size_t i = 0; i < fields->count; i++)
        if (ptx_same_field(fields->items[i].place, place))
            return fields->items[i].uses;
    return 0;
}
