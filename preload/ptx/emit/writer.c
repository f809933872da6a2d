#include "preload/ptx/emit/writer.h"

#include "preload/ptx/emit/geometry.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define INDENT 4
#define SMALL 100000 /* Numbers up to this read best in decimal. */

const char *ptx_format(struct ptx_writer *writer, const char *format, ...)
{
    char *text, *copy = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length >= 0) {
        copy = arena_copy(writer->arena, text, (size_t)length);
        free(text);
    }
    writer->text.failed |= !copy;
    return copy ? copy : "";
}

void ptx_line(struct ptx_writer *writer, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    writer->text.failed |= length < 0;
    if (length < 0)
        return;
    writer->depth -= text[0] == '}';
    text_append_format(&writer->text, "%*s%s\n", length ? (int)writer->depth * INDENT : 0, "",
                       text);
    writer->depth += length && text[length - 1] == '{';
    free(text);
}

const char *ptx_type_name(struct ptx_type type)
{
    static const char *const integers[2][4] = {{"u8", "u16", "u32", "u64"},
                                               {"s8", "s16", "s32", "s64"}};
    if (type.bits < 8)
        return "bool";
    if (type.kind == PTX_FLOAT)
        return type.bits == 32 ? "float" : "double";
    return integers[type.kind == PTX_SIGNED][__builtin_ctz(type.bits / 8U)];
}

const char *ptx_own_name(struct ptx_writer *writer, const char *name)
{
    return writer->copy == PTX_ONLY_COPY ? name : ptx_format(writer, "%s_%d", name, writer->copy);
}

const char *ptx_register_name(struct ptx_writer *writer, uint32_t index)
{
    struct ptx_type type = writer->code->registers[index];
    const char *prefix = type.bits == 64   ? "rd"
                         : type.bits == 32 ? "r"
                         : type.bits > 1   ? "rs"
                                           : "p";
    if (type.kind == PTX_FLOAT)
        prefix = type.bits == 64 ? "fd" : "f";
    return ptx_own_name(writer, ptx_format(writer, "%s%" PRIu32, prefix, index));
}

const char *ptx_index_name(struct ptx_writer *writer, const char *name, int dimension)
{
    if (writer->copy == PTX_ONLY_COPY)
        return ptx_format(writer, "%s_%c", name, 'x' + dimension);
    int width = (int)writer->variant->copies[0];
    int places[] = {writer->copy % width, writer->copy / width, 0};
    return ptx_format(writer, "%s_%c%d", name, 'x' + dimension, places[dimension]);
}

const char *ptx_root_pointer(struct ptx_writer *writer, uint32_t root)
{
    if (root >= writer->code->symbol_count)
        return ptx_format(writer, "base%" PRIu32, root - writer->code->symbol_count);
    switch (writer->code->symbols[root].kind) {
    case PTX_KERNEL_PARAMETER:
        return ptx_format(writer, "(char *)&argument%" PRIu32, root);
    case PTX_SHARED_ARRAY:
        if (writer->variant->packed == 1)
            return ptx_format(writer, "shared%" PRIu32, root);
        return ptx_format(writer, "(shared%" PRIu32 " + %s %% %u * %" PRIu64 ")", root,
                          ptx_index_name(writer, "block", 0), writer->variant->packed,
                          ptx_geometry_shared_pitch(&writer->code->symbols[root]));
    case PTX_DYNAMIC_SHARED:
        return "dynamic_shared";
    case PTX_TABLE:
        return ptx_format(writer, "(char *)table%" PRIu32, root);
    case PTX_GLOBAL_VARIABLE:
    case PTX_CONST_VARIABLE:
        return ptx_format(writer, "variable%" PRIu32, root);
    default:
        return ptx_own_name(writer, ptx_format(writer, "local%" PRIu32, root));
    }
}

static const char *integer_text(struct ptx_writer *writer, uint64_t value, struct ptx_type type)
{
    int64_t number = ptx_signed(value, type.bits);
    const char *wide = type.bits == 64 ? "ll" : "";
    if (type.bits == 1)
        return value ? "true" : "false";
    if (type.bits < 32 || number > SMALL || number < -SMALL)
        return ptx_format(writer, "(%s)0x%" PRIx64 "u%s", ptx_type_name(type),
                          value & ptx_low_mask(type.bits), wide);
    return ptx_format(writer, "%" PRId64 "%s%s", number, type.kind == PTX_SIGNED ? "" : "u", wide);
}

/* Keeps the bits, and extends them as the first type says. */
static const char *convert(struct ptx_writer *writer, const char *text, struct ptx_type from,
                           struct ptx_type to)
{
    if (strcmp(ptx_type_name(from), ptx_type_name(to)) == 0)
        return text;
    if (from.kind == PTX_FLOAT) {
        text = ptx_format(writer,
                          from.bits == 32 ? "__float_as_uint(%s)" : "(u64)__double_as_longlong(%s)",
                          text);
        from.kind = PTX_UNSIGNED;
    }
    if (to.kind == PTX_FLOAT)
        return ptx_format(writer,
                          to.bits == 32 ? "__uint_as_float(%s)" : "__longlong_as_double(%s)", text);
    if (strcmp(ptx_type_name(from), ptx_type_name(to)) == 0)
        return text;
    return ptx_format(writer, "(%s)%s", ptx_type_name(to), text);
}

const char *ptx_field_text(struct ptx_writer *writer, struct argument_field field)
{
    struct ptx_type type = {PTX_UNSIGNED, (uint8_t)(field.size * 8)};
    const struct value_guard *guard = ptx_variant_guard(writer->variant, field);
    const struct ptx_symbol *parameter = &writer->code->symbols[field.parameter];
    if (guard && guard->mask == ptx_low_mask(type.bits))
        return integer_text(writer, guard->value, type);
    if (parameter->size == field.size && parameter->alignment == field.size)
        return ptx_format(writer, "argument%u", field.parameter);
    return ptx_format(writer, "load<%s>(%s + %u)", ptx_type_name(type),
                      ptx_root_pointer(writer, field.parameter), field.offset);
}

const char *ptx_grid_text(struct ptx_writer *writer, int dimension)
{
    const struct ptx_variant *variant = writer->variant;
    if (ptx_variant_has_fixed_grid(variant, dimension))
        return integer_text(writer, variant->recompiled.most_grid[dimension], PTX_U32);
    return ptx_format(writer, "%s.%c", variant->reshapes ? "original_grid" : "gridDim",
                      'x' + dimension);
}

static const char *special_text(struct ptx_writer *writer, const struct ptx_operand *operand)
{
    static const char *const lanes[] = {
        "lane",          "(1u << lane)",  "((1u << lane) - 1)", "((2u << lane) - 1)",
        "(~1u << lane)", "(~0u << lane)",
    };
    int dimension = (int)operand->value;
    switch (operand->index) {
    case PTX_TID:
        return ptx_index_name(writer, "thread", dimension);
    case PTX_CTAID:
        return ptx_index_name(writer, "block", dimension);
    case PTX_NTID:
        return integer_text(writer, writer->variant->recompiled.original_block[dimension], PTX_U32);
    case PTX_NCTAID:
        return ptx_grid_text(writer, dimension);
    default:
        return operand->index < PTX_HARDWARE_REGISTER ? lanes[operand->index - PTX_LANEID]
                                                      : operand->text;
    }
}

static const char *float_text(struct ptx_writer *writer, const struct ptx_operand *operand,
                              struct ptx_type type)
{
    if (type.kind != PTX_FLOAT)
        return integer_text(writer, operand->value, type);
    const char *text =
        operand->index == 32
            ? ptx_format(writer, "__uint_as_float(0x%08" PRIx64 "u)", operand->value)
            : ptx_format(writer, "__longlong_as_double(0x%016" PRIx64 "ull)", operand->value);
    return operand->index == type.bits ? text
                                       : ptx_format(writer, "(%s)%s", ptx_type_name(type), text);
}

const char *ptx_held(struct ptx_writer *writer, const struct ptx_operand *operand,
                     struct ptx_type type)
{
    const char *name;
    switch (operand->kind) {
    case PTX_REGISTER:
        name = ptx_register_name(writer, operand->index);
        if (operand->is_negated)
            name = ptx_format(writer, "!%s", name);
        return convert(writer, name, writer->code->registers[operand->index], type);
    case PTX_SPECIAL:
        return convert(writer, special_text(writer, operand), PTX_U32, type);
    case PTX_FLOAT_BITS:
        return float_text(writer, operand, type);
    default:
        if (type.kind == PTX_FLOAT)
            return ptx_format(writer, "(%s)%" PRId64 "ll", ptx_type_name(type),
                              (int64_t)operand->value);
        return integer_text(writer, ptx_is_address(operand) ? 0 : operand->value, type);
    }
}

/* A group's number comes from the original argument, so that no restricted pointer escapes. */
static const char *root_number(struct ptx_writer *writer, uint32_t root, bool is_generic)
{
    const struct ptx_code *code = writer->code;
    if (root >= code->symbol_count)
        return ptx_field_text(writer, writer->variant->groups[root - code->symbol_count].field);
    enum ptx_space space = ptx_root_space(code, root);
    const char *pointer = ptx_root_pointer(writer, root);
    if (is_generic || (space != PTX_SHARED && space != PTX_LOCAL))
        return ptx_format(writer, "(u64)%s", pointer);
    return ptx_format(writer, "(u64)__cvta_generic_to_%s(%s)",
                      space == PTX_SHARED ? "shared" : "local", pointer);
}

static const char *with_roots(struct ptx_writer *writer, const char *number,
                              struct ptx_origin origin, bool adds)
{
    if (origin.plus != PTX_NONE)
        number = ptx_format(writer, "%s %c %s", number, adds ? '+' : '-',
                            root_number(writer, origin.plus, origin.is_generic));
    if (origin.minus != PTX_NONE)
        number = ptx_format(writer, "%s %c %s", number, adds ? '-' : '+',
                            root_number(writer, origin.minus, false));
    return ptx_format(writer, "(%s)", number);
}

const char *ptx_read(struct ptx_writer *writer, const struct ptx_operand *operand,
                     struct ptx_type type)
{
    struct ptx_origin origin = ptx_origin_of(&writer->variant->origins, operand);
    if (!ptx_origin_has_roots(origin))
        return ptx_held(writer, operand, type);
    const char *number = with_roots(writer, ptx_held(writer, operand, PTX_U64), origin, true);
    if (operand->kind != PTX_REGISTER)
        return convert(writer, number, PTX_U64, type);
    struct ptx_type own = writer->code->registers[operand->index];
    return convert(writer, convert(writer, number, PTX_U64, own), own, type);
}

const char *ptx_read_source(struct ptx_writer *writer, const struct ptx_instruction *instruction,
                            const struct ptx_operand *operand, struct ptx_type type)
{
    const char *text = ptx_read(writer, operand, type);
    uint64_t hidden =
        writer->variant->kernel->hidden_operands[instruction - writer->code->instructions];
    if (hidden >> (operand - instruction->operands) & 1)
        return ptx_format(writer, "at_run_time<%s>(%s)", ptx_type_name(type), text);
    return text;
}

static const char *plus(struct ptx_writer *writer, const char *text, uint64_t offset)
{
    bool is_negative = (int64_t)offset < 0;
    if (!offset)
        return text;
    return ptx_format(writer, "(%s %c %" PRIu64 "%s)", text, is_negative ? '-' : '+',
                      is_negative ? -offset : offset,
                      offset + SMALL > 2 * (uint64_t)SMALL ? "ull" : "");
}

/* The offset is summed first, since only the whole address is sure to lie within the root. */
const char *ptx_pointer(struct ptx_writer *writer, const struct ptx_instruction *instruction,
                        int64_t displacement)
{
    static const char *const spaces[] = {[PTX_GLOBAL] = "global", "shared", "local"};
    const struct ptx_operand *address = ptx_address_of(instruction);
    uint64_t offset = address->value + (uint64_t)displacement;
    uint32_t root = ptx_root_of(&writer->variant->origins, instruction, address);
    bool is_register = address->kind == PTX_REGISTER;
    bool is_short = is_register && writer->code->registers[address->index].bits < 64;
    if (root != PTX_NONE && !is_register)
        return ptx_format(writer, "%s + %" PRId64, ptx_root_pointer(writer, root), (int64_t)offset);
    if (root != PTX_NONE) {
        const char *held = ptx_register_name(writer, address->index);
        if (is_short)
            held = ptx_format(writer, "(s64)(s32)%s", held);
        return ptx_format(writer, "%s + %s", ptx_root_pointer(writer, root),
                          plus(writer, held, offset));
    }
    const char *number =
        plus(writer, ptx_read(writer, address, is_short ? PTX_U32 : PTX_U64), offset);
    if (instruction->space == PTX_GENERIC || instruction->space >= PTX_CONST)
        return ptx_format(writer, "(char *)%s", number);
    return ptx_format(writer, "(char *)__cvta_%s_to_generic(%s%s)", spaces[instruction->space],
                      is_short ? "(u32)" : "", number);
}

void ptx_hold(struct ptx_writer *writer, const struct ptx_operand *result, const char *expression,
              struct ptx_type type)
{
    if (result->kind != PTX_REGISTER)
        return;
    struct ptx_type own = writer->code->registers[result->index];
    if (own.bits != type.bits || (own.kind == PTX_FLOAT) != (type.kind == PTX_FLOAT)) {
        expression = ptx_format(writer, "(%s)(%s)", ptx_type_name(type), expression);
        expression = convert(writer, expression, type, own);
    }
    ptx_line(writer, "%s = %s;", ptx_register_name(writer, result->index), expression);
}

void ptx_write(struct ptx_writer *writer, const struct ptx_operand *result, const char *expression,
               struct ptx_type type)
{
    struct ptx_origin origin = ptx_origin_of(&writer->variant->origins, result);
    if (ptx_origin_has_roots(origin))
        expression = with_roots(writer, ptx_format(writer, "(%s)", expression), origin, false);
    ptx_hold(writer, result, expression, type);
}
