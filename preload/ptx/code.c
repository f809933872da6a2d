#include "preload/ptx/code.h"

#include <string.h>

const struct ptx_operand *ptx_address_of(const struct ptx_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (ptx_is_address(&instruction->operands[i]))
            return &instruction->operands[i];
    return NULL;
}

enum ptx_space ptx_space_of(const struct ptx_instruction *instruction,
                            const struct ptx_operand *address)
{
    bool is_copy_source = instruction->opcode == PTX_CP_OP && address != instruction->operands;
    return is_copy_source ? PTX_GLOBAL : instruction->space;
}

enum ptx_space ptx_symbol_space(const struct ptx_symbol *symbol)
{
    switch (symbol->kind) {
    case PTX_KERNEL_PARAMETER:
        return PTX_PARAM;
    case PTX_CALL_PARAMETER:
    case PTX_LOCAL_ARRAY:
        return PTX_LOCAL;
    case PTX_SHARED_ARRAY:
    case PTX_DYNAMIC_SHARED:
        return PTX_SHARED;
    case PTX_CONST_VARIABLE:
        return PTX_CONST;
    default:
        return PTX_GLOBAL;
    }
}

bool ptx_has_modifiers(const struct ptx_instruction *instruction, const char *modifiers)
{
    return strcmp(instruction->modifiers, modifiers) == 0;
}

bool ptx_is_integer_form(const struct ptx_instruction *instruction, const char *modifiers)
{
    return ptx_type_is_integer(instruction->type) && ptx_type_is_integer(instruction->first_type) &&
           instruction->result_count == 1 && ptx_has_modifiers(instruction, modifiers);
}

bool ptx_is_copy(const struct ptx_instruction *instruction)
{
    return instruction->opcode == PTX_MOV_OP && instruction->operand_count == 2;
}

bool ptx_is_plain_access(const struct ptx_instruction *instruction)
{
    return (instruction->opcode == PTX_LD_OP || instruction->opcode == PTX_ST_OP) &&
           !(instruction->effects & PTX_ORDERED) &&
           (ptx_has_modifiers(instruction, "") || ptx_has_modifiers(instruction, ".nc"));
}

bool ptx_loads_argument(const struct ptx_code *code, const struct ptx_instruction *instruction)
{
    if (instruction->opcode != PTX_LD_OP || instruction->space != PTX_PARAM)
        return false;
    const struct ptx_operand *address = ptx_address_of(instruction);
    if (address->kind != PTX_SYMBOL || address->index >= code->parameter_count)
        return false;
    size_t size = code->symbols[address->index].size;
    return address->value < size && address->value + instruction->type.bits / 8 <= size;
}

struct argument_field ptx_loaded_field(const struct ptx_instruction *load)
{
    const struct ptx_operand *address = ptx_address_of(load);
    return (struct argument_field){(uint16_t)address->index, (uint16_t)address->value,
                                   (uint8_t)(load->type.bits / 8)};
}

unsigned ptx_access_size(const struct ptx_instruction *access)
{
    return (access->operand_count - 1) * access->type.bits / 8;
}

bool ptx_reads_carry(const struct ptx_instruction *instruction)
{
    enum ptx_opcode opcode = instruction->opcode;
    return opcode == PTX_ADDC_OP || opcode == PTX_SUBC_OP || opcode == PTX_MADC_OP;
}

bool ptx_writes_carry(const struct ptx_instruction *instruction)
{
    return strstr(instruction->modifiers, ".cc");
}

bool ptx_branches_back(const struct ptx_code *code, uint32_t index)
{
    const struct ptx_instruction *instruction = &code->instructions[index];
    return instruction->opcode == PTX_BRA_OP && instruction->operands[0].index < index;
}
