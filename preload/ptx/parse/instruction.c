#include "preload/ptx/parse/instruction.h"

#include "policy/base/chars.h"

#include <string.h>

#define MOST_OPERANDS 64
#define MOST_MNEMONIC 160

static int read_value(struct ptx_builder *builder, struct ptx_operand *operand)
{
    struct ptx_scanner *scanner = &builder->scanner;
    *operand = (struct ptx_operand){0};
    if (ptx_scanner_accept(scanner, "_"))
        return 0;
    if (ptx_scanner_is_name(scanner))
        return ptx_builder_resolve(builder, operand);
    operand->index = ptx_scanner_float(scanner, &operand->value);
    operand->kind = operand->index ? PTX_FLOAT_BITS : PTX_INTEGER;
    return operand->index ? 0 : ptx_scanner_integer(scanner, &operand->value, builder->error);
}

static int read_operand(struct ptx_builder *builder, bool is_address, struct ptx_operand *operand)
{
    struct ptx_scanner *scanner = &builder->scanner;
    bool is_negated = ptx_scanner_accept(scanner, "!");
    struct ptx_scanner start = *scanner;
    if (read_value(builder, operand) < 0)
        return -1;
    bool is_register = operand->kind == PTX_REGISTER;
    bool is_predicate = is_register && builder->code->registers[operand->index].bits == 1;
    if (is_negated && !is_predicate)
        return ptx_scanner_fail(&start, "is not a predicate", builder->error);
    operand->is_negated = is_negated;
    bool is_base = is_register && !is_predicate;
    if (is_address && !is_base && operand->kind != PTX_SYMBOL && operand->kind != PTX_INTEGER)
        return ptx_scanner_fail(&start, "is not an address", builder->error);
    if (!ptx_scanner_is(scanner, "+") && !ptx_scanner_is(scanner, "-"))
        return 0;
    if (operand->kind != PTX_SYMBOL && !(is_address && is_register))
        return ptx_scanner_fail(scanner, "is not supported in an operand", builder->error);
    return ptx_scanner_integer(scanner, &operand->value, builder->error);
}

int ptx_read_operand(struct ptx_builder *builder, struct ptx_operand *operand)
{
    return read_operand(builder, false, operand);
}

/* The results end with the first group, or with a predicate that a bar joins to it. */
static unsigned count_results(const struct ptx_instruction *instruction)
{
    const struct ptx_operand *operands = instruction->operands;
    unsigned count = 1;
    if (ptx_opcodes[instruction->opcode].results == PTX_NO_RESULT)
        return 0;
    if (operands[0].punctuation & PTX_OPENS_BRACE)
        while (!(operands[count - 1].punctuation & PTX_CLOSES_BRACE))
            count++;
    return count +
           (count < instruction->operand_count && operands[count].punctuation & PTX_AFTER_BAR);
}

/* Takes a mark that opens or closes a group, if it may come here. */
static bool accept_mark(struct ptx_scanner *scanner, const char *mark, bool opens, bool *is_open)
{
    if (*is_open == opens || !ptx_scanner_accept(scanner, mark))
        return false;
    *is_open = opens;
    return true;
}

static int read_operands(struct ptx_builder *builder, struct ptx_instruction *instruction)
{
    struct ptx_scanner *scanner = &builder->scanner;
    bool in_brackets = false, in_braces = false, is_after_bar = false;
    if (ptx_scanner_is(scanner, ";"))
        return 0;
    do {
        if (instruction->operand_count == MOST_OPERANDS)
            return ptx_scanner_fail(scanner, "is one operand too many", builder->error);
        struct ptx_operand *operand = &instruction->operands[instruction->operand_count++];
        unsigned marks = is_after_bar ? PTX_AFTER_BAR : 0;
        marks |= accept_mark(scanner, "[", true, &in_brackets) ? PTX_OPENS_BRACKET : 0;
        marks |= accept_mark(scanner, "{", true, &in_braces) ? PTX_OPENS_BRACE : 0;
        if (read_operand(builder, marks & PTX_OPENS_BRACKET, operand) < 0)
            return -1;
        marks |= accept_mark(scanner, "}", false, &in_braces) ? PTX_CLOSES_BRACE : 0;
        marks |= accept_mark(scanner, "]", false, &in_brackets) ? PTX_CLOSES_BRACKET : 0;
        operand->punctuation = (uint8_t)marks;
        if (operand->kind == PTX_SPECIAL)
            instruction->effects |= ptx_special_effects(operand->index);
        is_after_bar = ptx_scanner_accept(scanner, "|");
    } while (is_after_bar || ptx_scanner_accept(scanner, ","));
    return in_brackets || in_braces ? ptx_scanner_fail(scanner, "is unexpected", builder->error)
                                    : 0;
}

/* Sorts one word of the mnemonic. Gives whether it is left over as a modifier. */
static bool sort_word(const char *word, size_t length, struct ptx_instruction *instruction)
{
    static const char *const ignored[] = {".v2", ".v4", ".v8", ".weak", NULL};
    struct ptx_type type = ptx_type_find(word, length);
    enum ptx_space space = ptx_space_find(word, length);
    if (type.kind)
        instruction->type = type;
    if (!instruction->first_type.kind)
        instruction->first_type = type;
    if (instruction->space == PTX_GENERIC)
        instruction->space = space;
    return !type.kind && space == PTX_GENERIC && chars_index(word, length, ignored) < 0;
}

static int read_mnemonic(struct ptx_builder *builder, struct ptx_instruction *instruction)
{
    struct ptx_scanner *scanner = &builder->scanner;
    int opcode = ptx_scanner_is_name(scanner) && scanner->length <= MOST_MNEMONIC
                     ? ptx_opcode_find(scanner->token, scanner->length)
                     : -1;
    if (opcode < 0 || opcode == PTX_BRA_OP)
        return ptx_scanner_fail(scanner, "is not an instruction that is supported", builder->error);
    char *mnemonic = arena_copy(builder->arena, scanner->token, scanner->length);
    char *modifiers = arena_array(builder->arena, scanner->length + 1, 1);
    if (!mnemonic || !modifiers)
        return error_no_memory(builder->error);
    instruction->opcode = (enum ptx_opcode)opcode;
    instruction->mnemonic = mnemonic;
    instruction->modifiers = modifiers;
    for (const char *word = mnemonic + strlen(ptx_opcodes[opcode].text); *word;) {
        size_t length = 1 + strcspn(word + 1, ".");
        if (!ptx_modifier_effects(word, length, &instruction->effects))
            return ptx_scanner_fail(scanner, "is not an instruction that is supported",
                                    builder->error);
        if (sort_word(word, length, instruction))
            modifiers = mempcpy(modifiers, word, length);
        word += length;
    }
    ptx_scanner_next(scanner);
    return 0;
}

static bool has_valid_address(const struct ptx_instruction *instruction)
{
    const struct ptx_operand *address = ptx_address_of(instruction);
    unsigned effects = ptx_opcodes[instruction->opcode].effects;
    if (!(effects & (PTX_READS | PTX_WRITES | PTX_HINT)))
        return !address;
    if (instruction->opcode == PTX_CP_OP)
        return strncmp(instruction->modifiers, ".async.", strlen(".async.")) == 0;
    if (address != &instruction->operands[instruction->result_count])
        return false;
    if (instruction->opcode != PTX_LD_OP && instruction->opcode != PTX_ST_OP)
        return instruction->space != PTX_PARAM && instruction->space != PTX_CONST;
    unsigned values = instruction->operand_count - 1;
    if (!ptx_is_plain_access(instruction))
        return instruction->space != PTX_PARAM && instruction->space != PTX_CONST;
    return instruction->type.bits >= 8 && values <= 8 && (values & (values - 1)) == 0 &&
           (instruction->opcode == PTX_ST_OP || instruction->result_count == values);
}

static bool has_valid_operands(const struct ptx_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const struct ptx_operand *operand = &instruction->operands[i];
        bool is_result = i < instruction->result_count;
        if (is_result ? operand->kind > PTX_REGISTER || operand->is_negated : !operand->kind)
            return false;
    }
    if (instruction->effects & PTX_HARDWARE && instruction->opcode != PTX_MOV_OP &&
        instruction->opcode != PTX_CVT_OP)
        return false;
    /* Spellings such as bar.cta.red have a result, but match the opcode that has none. */
    if (!instruction->result_count && strstr(instruction->modifiers, ".red"))
        return false;
    unsigned sources = instruction->operand_count - instruction->result_count;
    unsigned least = ptx_opcodes[instruction->opcode].least_operands;
    return sources + (instruction->result_count > 0) >= least && has_valid_address(instruction);
}

/* Each element of a parameter becomes an access of its own, so that it can be followed alone. */
static int add_elements(struct ptx_builder *builder, const struct ptx_instruction *whole)
{
    bool is_load = whole->opcode == PTX_LD_OP;
    for (unsigned i = 0; i + 1 < whole->operand_count; i++) {
        struct ptx_operand operands[2];
        operands[is_load] = *ptx_address_of(whole);
        operands[is_load].value += i * whole->type.bits / 8;
        operands[!is_load] = whole->operands[i + !is_load];
        operands[!is_load].punctuation = 0;
        struct ptx_instruction element = *whole;
        element.operands = operands;
        element.operand_count = 2;
        element.result_count = is_load;
        if (operands[0].kind != PTX_ABSENT && ptx_builder_add(builder, &element) < 0)
            return -1;
    }
    return 0;
}

int ptx_read_instruction(struct ptx_builder *builder, struct ptx_operand guard)
{
    struct ptx_scanner start = builder->scanner;
    struct ptx_operand operands[MOST_OPERANDS] = {0};
    struct ptx_instruction instruction = {.guard = guard, .operands = operands};
    if (read_mnemonic(builder, &instruction) < 0 || read_operands(builder, &instruction) < 0)
        return -1;
    if (instruction.operand_count)
        instruction.result_count = count_results(&instruction);
    if (!has_valid_operands(&instruction))
        return ptx_scanner_fail(&start, "has operands that are not supported", builder->error);
    if (instruction.space == PTX_PARAM && ptx_is_plain_access(&instruction))
        return add_elements(builder, &instruction);
    return ptx_builder_add(builder, &instruction);
}
