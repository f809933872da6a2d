#include "preload/ptx/emit/inline_ptx.h"

#include <inttypes.h>

#define ORDERS_MEMORY                                                                              \
    (PTX_READS | PTX_WRITES | PTX_FENCE | PTX_BARRIER | PTX_DEPENDENCY | PTX_STOPS)

/* C++ has no constraint for a predicate, so one passes through a word. */
struct statement {
    const char *before;
    const char *operands;
    const char *after;
    const char *lists[2]; /* The inputs and the outputs. */
    unsigned count;
    const struct ptx_instruction *instruction;
};

static struct ptx_type own_type(const struct ptx_writer *writer, const struct ptx_operand *operand)
{
    if (operand->kind == PTX_REGISTER)
        return writer->code->registers[operand->index];
    return operand->kind == PTX_SYMBOL ? PTX_U64 : PTX_U32;
}

static char constraint_for(struct ptx_type type)
{
    if (type.kind == PTX_FLOAT)
        return type.bits == 32 ? 'f' : 'd';
    if (type.bits == 64)
        return 'l';
    return type.bits == 16 ? 'h' : 'r';
}

static const char *bind(struct ptx_writer *writer, struct statement *statement,
                        const struct ptx_operand *operand, bool is_result)
{
    struct ptx_type type = own_type(writer, operand);
    unsigned number = statement->count++;
    const char *value = is_result ? ptx_format(writer, "out%u", number)
                                  : ptx_read_source(writer, statement->instruction, operand, type);
    const char **list = &statement->lists[is_result];
    *list =
        ptx_format(writer, "%s%s\"%s%c\"(%s%s)", *list, **list ? ", " : " ", is_result ? "=" : "",
                   constraint_for(type), type.bits == 1 && !is_result ? "(u32)" : "", value);
    if (is_result)
        ptx_line(writer, "%s %s;", ptx_type_name(type.bits == 1 ? PTX_U32 : type), value);
    if (type.bits > 1)
        return ptx_format(writer, "%%%u", number);
    statement->before = ptx_format(writer, "%s.reg .pred q%u; ", statement->before, number);
    if (is_result)
        statement->after =
            ptx_format(writer, "%s selp.u32 %%%u, 1, 0, q%u;", statement->after, number, number);
    else
        statement->before =
            ptx_format(writer, "%ssetp.ne.u32 q%u, %%%u, 0; ", statement->before, number, number);
    return ptx_format(writer, "q%u", number);
}

static const char *operand_text(struct ptx_writer *writer, struct statement *statement,
                                const struct ptx_operand *operand, bool is_result)
{
    if (operand->kind == PTX_ABSENT)
        return "_";
    if (operand->kind == PTX_INTEGER)
        return ptx_format(writer, "%" PRId64, (int64_t)operand->value);
    if (operand->kind == PTX_FLOAT_BITS)
        return ptx_format(writer, "0%c%0*" PRIX64, operand->index == 32 ? 'f' : 'd',
                          (int)operand->index / 4, operand->value);
    if (operand->kind == PTX_SPECIAL && operand->index == PTX_HARDWARE_REGISTER)
        return ptx_format(writer, "%%%s", operand->text);
    const char *text = bind(writer, statement, operand, is_result);
    if (ptx_is_address(operand) && operand->value)
        return ptx_format(writer, "%s+%" PRId64, text, (int64_t)operand->value);
    return text;
}

static void add_operand(struct ptx_writer *writer, struct statement *statement,
                        const struct ptx_instruction *instruction, unsigned place)
{
    const struct ptx_operand *operand = &instruction->operands[place];
    unsigned marks = operand->punctuation;
    const char *separator = marks & PTX_AFTER_BAR ? "|" : place ? ", " : " ";
    const char *text = operand_text(writer, statement, operand, place < instruction->result_count);
    statement->operands =
        ptx_format(writer, "%s%s%s%s%s%s%s", statement->operands, separator,
                   marks & PTX_OPENS_BRACKET ? "[" : "", marks & PTX_OPENS_BRACE ? "{" : "", text,
                   marks & PTX_CLOSES_BRACE ? "}" : "", marks & PTX_CLOSES_BRACKET ? "]" : "");
}

/* There is no constraint for a byte, and the carry flag does not outlast a statement. */
static bool can_be_inline(const struct ptx_writer *writer,
                          const struct ptx_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (own_type(writer, &instruction->operands[i]).bits == 8)
            return false;
    return !ptx_reads_carry(instruction) && !ptx_writes_carry(instruction) &&
           instruction->space < PTX_CONST;
}

void ptx_write_inline(struct ptx_writer *writer, const struct ptx_instruction *instruction)
{
    struct statement statement = {"", "", "", {"", ""}, 0, instruction};
    if (!can_be_inline(writer, instruction))
        writer->refused = instruction;
    ptx_line(writer, "{");
    for (unsigned i = 0; i < instruction->operand_count; i++)
        add_operand(writer, &statement, instruction, i);
    bool has_scope = *statement.before;
    ptx_line(writer, "asm%s(\"%s%s%s%s;%s%s\" :%s :%s%s);", instruction->effects ? " volatile" : "",
             has_scope ? "{ " : "", statement.before, instruction->mnemonic, statement.operands,
             statement.after, has_scope ? " }" : "", statement.lists[true], statement.lists[false],
             instruction->effects & ORDERS_MEMORY ? " : \"memory\"" : "");
    for (unsigned i = 0, number = 0; i < instruction->result_count; i++) {
        const struct ptx_operand *result = &instruction->operands[i];
        if (result->kind == PTX_REGISTER)
            ptx_write(writer, result, ptx_format(writer, "out%u", number++),
                      own_type(writer, result));
    }
    ptx_line(writer, "}");
}
