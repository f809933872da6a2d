#include "preload/ptx/parse/parameters.h"

#define MOST_CHAIN 16
#define MOST_PROMOTED_BYTES 512
#define MANY (PTX_NONE - 1)

/* What is stored at one offset of a call's parameter. */
struct slot {
    unsigned size;
    struct ptx_operand holder;
};

int ptx_parameter_register(struct ptx_builder *builder, struct ptx_operand parameter,
                           struct ptx_operand *operand)
{
    size_t size = builder->code->symbols[parameter.index].size;
    if (size != 4 && size != 8)
        return error_set(builder->error, "a call of printf or assert has other arguments");
    return ptx_builder_new_register(builder, (struct ptx_type){PTX_BITS, (uint8_t)(size * 8)},
                                    operand);
}

int ptx_parameter_access(struct ptx_builder *builder, enum ptx_opcode opcode,
                         struct ptx_operand parameter, struct ptx_operand value)
{
    bool is_load = opcode == PTX_LD_OP;
    struct ptx_type type = builder->code->registers[value.index];
    struct ptx_operand operands[2];
    parameter.punctuation = PTX_OPENS_BRACKET | PTX_CLOSES_BRACKET;
    operands[is_load] = parameter;
    operands[!is_load] = value;
    struct ptx_instruction access = {
        .opcode = opcode,
        .type = type,
        .first_type = type,
        .space = PTX_PARAM,
        .operands = operands,
        .operand_count = 2,
        .result_count = is_load,
    };
    return ptx_builder_add(builder, &access);
}

static void find_definitions(const struct ptx_code *code, uint32_t *definitions)
{
    for (uint32_t i = 0; i < code->register_count; i++)
        definitions[i] = PTX_NONE;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        for (unsigned k = 0; k < instruction->result_count; k++) {
            const struct ptx_operand *result = &instruction->operands[k];
            if (result->kind == PTX_REGISTER)
                definitions[result->index] = definitions[result->index] == PTX_NONE ? i : MANY;
        }
    }
}

/* Follows copies and added constants back to a parameter. */
static bool find_place(const struct ptx_code *code, const uint32_t *definitions,
                       struct ptx_operand *place)
{
    for (int steps = 0; steps < MOST_CHAIN && place->kind == PTX_REGISTER; steps++) {
        if (definitions[place->index] >= MANY)
            return false;
        const struct ptx_instruction *source = &code->instructions[definitions[place->index]];
        const struct ptx_operand *operands = source->operands;
        bool adds = source->opcode == PTX_ADD_OP && ptx_is_integer_form(source, "") &&
                    operands[2].kind == PTX_INTEGER;
        if (source->type.bits != 64 || source->result_count != 1 ||
            !(adds || ptx_is_copy(source) || source->opcode == PTX_CVTA_OP))
            return false;
        place->kind = operands[1].kind;
        place->index = operands[1].index;
        place->value += operands[1].value + (adds ? operands[2].value : 0);
    }
    return place->kind == PTX_SYMBOL && code->symbols[place->index].kind <= PTX_CALL_PARAMETER;
}

static void fix_places(struct ptx_code *code, const uint32_t *definitions)
{
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        struct ptx_instruction *load = &code->instructions[i];
        if (load->opcode != PTX_LD_OP || !ptx_is_plain_access(load) || load->result_count != 1)
            continue;
        struct ptx_operand place = load->operands[1];
        if (find_place(code, definitions, &place)) {
            load->operands[1] = place;
            load->space = PTX_PARAM;
        }
    }
}

static bool is_direct_access(const struct ptx_instruction *instruction,
                             const struct ptx_operand *operand)
{
    return ptx_is_address(operand) && instruction->space == PTX_PARAM;
}

/* Records an access of a call's parameter. Gives false if registers cannot stand for it. */
static bool record_access(const struct ptx_instruction *instruction,
                          const struct ptx_operand *operand, size_t parameter_size,
                          struct slot *slots)
{
    unsigned size = instruction->type.bits / 8;
    if (!is_direct_access(instruction, operand) || operand->value >= parameter_size)
        return false;
    struct slot *slot = &slots[operand->value];
    if (instruction->opcode == PTX_LD_OP && slot->size)
        return size <= slot->size;
    if (!slot->size)
        slot->size = size;
    return slot->size == size;
}

static bool slots_overlap(const struct slot *slots, size_t size)
{
    size_t end = 0;
    for (size_t offset = 0; offset < size; offset++) {
        if (slots[offset].size && offset < end)
            return true;
        if (slots[offset].size)
            end = offset + slots[offset].size;
    }
    return false;
}

/* A parameter that registers cannot stand for becomes a local array. */
static int find_slots(struct ptx_builder *builder, struct slot **slots)
{
    struct ptx_code *code = builder->code;
    for (uint32_t i = 0; i < code->symbol_count; i++) {
        struct ptx_symbol *symbol = &code->symbols[i];
        if (symbol->kind == PTX_CALL_PARAMETER && symbol->size > MOST_PROMOTED_BYTES)
            symbol->kind = PTX_LOCAL_ARRAY;
        if (symbol->kind == PTX_CALL_PARAMETER &&
            !(slots[i] = arena_array(builder->scratch, symbol->size, sizeof(**slots))))
            return error_no_memory(builder->error);
    }
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        for (unsigned k = 0; k < instruction->operand_count; k++) {
            const struct ptx_operand *operand = &instruction->operands[k];
            if (operand->kind == PTX_SYMBOL && slots[operand->index] &&
                !record_access(instruction, operand, code->symbols[operand->index].size,
                               slots[operand->index]))
                code->symbols[operand->index].kind = PTX_LOCAL_ARRAY;
        }
    }
    for (uint32_t i = 0; i < code->symbol_count; i++)
        if (slots[i] && slots_overlap(slots[i], code->symbols[i].size))
            code->symbols[i].kind = PTX_LOCAL_ARRAY;
    return 0;
}

static int promote(struct ptx_builder *builder, struct ptx_instruction *access,
                   struct ptx_operand *address, struct slot *slot)
{
    struct ptx_type type = {access->type.kind, (uint8_t)(slot->size * 8)};
    if (!slot->holder.kind && ptx_builder_new_register(builder, type, &slot->holder) < 0)
        return -1;
    *address = slot->holder;
    access->opcode = PTX_MOV_OP;
    access->mnemonic = "mov";
    access->modifiers = "";
    access->space = PTX_GENERIC;
    access->effects &= ~(unsigned)(PTX_READS | PTX_WRITES);
    access->result_count = 1;
    return 0;
}

int ptx_parameters_simplify(struct ptx_builder *builder)
{
    struct ptx_code *code = builder->code;
    uint32_t *definitions = arena_array(builder->scratch, code->register_count, sizeof(uint32_t));
    struct slot **slots = arena_array(builder->scratch, code->symbol_count, sizeof(*slots));
    if (!definitions || !slots)
        return error_no_memory(builder->error);
    find_definitions(code, definitions);
    fix_places(code, definitions);
    if (find_slots(builder, slots) < 0)
        return -1;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        struct ptx_instruction *instruction = &code->instructions[i];
        for (unsigned k = 0; k < instruction->operand_count; k++) {
            struct ptx_operand *operand = &instruction->operands[k];
            if (operand->kind != PTX_SYMBOL)
                continue;
            struct ptx_symbol *symbol = &code->symbols[operand->index];
            symbol->is_used = symbol->kind != PTX_CALL_PARAMETER;
            if (symbol->kind == PTX_LOCAL_ARRAY && is_direct_access(instruction, operand))
                instruction->space = PTX_LOCAL;
            if (symbol->kind == PTX_CALL_PARAMETER &&
                promote(builder, instruction, operand, &slots[operand->index][operand->value]) < 0)
                return -1;
        }
    }
    return 0;
}
