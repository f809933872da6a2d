#include "preload/ptx/emit/accesses.h"

#include "preload/ptx/emit/joins.h"

static const struct ptx_operand *values_of(const struct ptx_instruction *access)
{
    return access->operands + (access->opcode == PTX_ST_OP);
}

/* A read-only load may be moved up to the kernel's start, ahead of a wait for the previous grid.
 * The compiler makes those of restricted groups read-only by itself, and understands them better.
 */
static bool stays_read_only(const struct ptx_writer *writer, const struct ptx_instruction *load)
{
    const struct ptx_variant *variant = writer->variant;
    if (!ptx_has_modifiers(load, ".nc") || variant->launch->is_dependent ||
        variant->kernel->effects & PTX_DEPENDENCY)
        return false;
    uint32_t root = ptx_root_of(&variant->origins, load, ptx_address_of(load));
    if (root < writer->code->symbol_count)
        return writer->code->symbols[root].kind != PTX_TABLE;
    if (root == PTX_NONE)
        return true;
    const struct ptx_group *group = &variant->groups[root - writer->code->symbol_count];
    return !group->is_restricted;
}

static const char *element_type(const struct ptx_instruction *access)
{
    return ptx_type_name(access->type);
}

static const char *pack_type(struct ptx_writer *writer, const struct ptx_instruction *access,
                             unsigned bytes)
{
    unsigned count = bytes * 8 / access->type.bits;
    return count == 1 ? element_type(access)
                      : ptx_format(writer, "pack<%s, %u>", element_type(access), count);
}

/* The copies of a join follow the current one. */
static void write_load(struct ptx_writer *writer, const struct ptx_instruction *load,
                       struct ptx_join join, const char *pointer)
{
    unsigned count = load->result_count, first = join.skipped * 8 / load->type.bits;
    bool is_read_only = stays_read_only(writer, load) && join.bytes <= PTX_VECTOR_BYTES;
    const char *value = ptx_format(writer, "%s<%s>(%s)", is_read_only ? "load_read_only" : "load",
                                   pack_type(writer, load, join.bytes), pointer);
    if (join.bytes * 8 == load->type.bits) {
        ptx_write(writer, load->operands, value, load->type);
        return;
    }
    int copy = writer->copy;
    ptx_line(writer, "{");
    ptx_line(writer, "auto loaded = %s;", value);
    for (unsigned i = 0; i < join.copies * count; i++) {
        writer->copy = copy + (int)(i / count);
        ptx_write(writer, &load->operands[i % count],
                  ptx_format(writer, "loaded.at[%u]", first + i), load->type);
    }
    writer->copy = copy;
    ptx_line(writer, "}");
}

static void write_store(struct ptx_writer *writer, const struct ptx_instruction *store,
                        struct ptx_join join, const char *pointer)
{
    unsigned count = store->operand_count - 1;
    int copy = writer->copy;
    const char *values = "";
    for (unsigned i = 0; i < join.copies * count; i++) {
        writer->copy = copy + (int)(i / count);
        values = ptx_format(writer, "%s%s%s", values, i ? ", " : "",
                            ptx_read(writer, &values_of(store)[i % count], store->type));
    }
    writer->copy = copy;
    if (join.copies * count > 1)
        values = ptx_format(writer, "{{%s}}", values);
    ptx_line(writer, "store<%s>(%s, %s);", pack_type(writer, store, join.bytes), pointer, values);
}

static void write_plain(struct ptx_writer *writer, const struct ptx_instruction *access,
                        struct ptx_join join, const char *pointer)
{
    unsigned alignment = writer->is_in_lockstep ? ptx_run_alignment(writer->variant, access) : 0;
    if (alignment)
        pointer =
            ptx_format(writer, "(char *)__builtin_assume_aligned(%s, %u)", pointer, alignment);
    (access->opcode == PTX_LD_OP ? write_load : write_store)(writer, access, join, pointer);
}

/* A pointer among the arguments is held as its distance from the first of its group. */
static void write_argument(struct ptx_writer *writer, const struct ptx_instruction *load)
{
    struct argument_field field = ptx_loaded_field(load);
    struct ptx_type bits = {load->type.kind == PTX_SIGNED ? PTX_SIGNED : PTX_UNSIGNED,
                            load->type.bits};
    struct ptx_origin origin = ptx_origin_of(&writer->variant->origins, load->operands);
    uint32_t group = origin.plus - writer->code->symbol_count;
    if (origin.plus != PTX_NONE && origin.plus >= writer->code->symbol_count &&
        ptx_same_field(writer->variant->groups[group].field, field))
        ptx_hold(writer, load->operands, "0", PTX_U64);
    else
        ptx_write(writer, load->operands, ptx_field_text(writer, field), bits);
}

static void write_volatile(struct ptx_writer *writer, const struct ptx_instruction *access)
{
    const char *place = ptx_format(writer, "*(volatile %s *)(%s)", element_type(access),
                                   ptx_pointer(writer, access, 0));
    if (access->opcode == PTX_LD_OP)
        ptx_write(writer, access->operands, place, access->type);
    else
        ptx_line(writer, "%s = %s;", place, ptx_read(writer, values_of(access), access->type));
}

bool ptx_write_access(struct ptx_writer *writer, const struct ptx_instruction *access)
{
    bool is_polling =
        writer->variant->kernel->waiting.is_polling[access - writer->code->instructions];
    if (access->opcode != PTX_LD_OP && access->opcode != PTX_ST_OP)
        return false;
    if (ptx_has_modifiers(access, ".volatile") || (is_polling && ptx_is_plain_access(access))) {
        if (access->operand_count == 2)
            write_volatile(writer, access);
        return access->operand_count == 2;
    }
    if (!ptx_is_plain_access(access))
        return false;
    if (ptx_loads_argument(writer->code, access))
        write_argument(writer, access);
    else
        write_plain(writer, access, (struct ptx_join){ptx_access_size(access), 0, 1},
                    ptx_pointer(writer, access, 0));
    return true;
}

/* An address at a known distance from the first copy's is written so, which saves registers. */
void ptx_write_accesses(struct ptx_writer *writer, const struct ptx_instruction *access,
                        const unsigned copies[2])
{
    const struct ptx_operand *address = ptx_address_of(access);
    unsigned bits =
        address->kind == PTX_REGISTER ? writer->code->registers[address->index].bits : 64;
    struct ptx_value value = ptx_lockstep_value(&writer->variant->lockstep, address, bits);
    unsigned width = writer->variant->copies[0];
    bool overwrites = false;
    for (unsigned i = 0; i < access->result_count; i++)
        overwrites |= address->kind == PTX_REGISTER && access->operands[i].index == address->index;
    for (int d = 0; d < 2; d++)
        value.has_step[d] &= !overwrites && value.step[d] + (1U << 24) < 1U << 25;
    for (unsigned row = 0; row < copies[1]; row++) {
        struct ptx_join join;
        for (unsigned column = 0; column < copies[0]; column += join.copies) {
            unsigned x = value.has_step[0] ? column : 0, y = value.has_step[1] ? row : 0;
            join = ptx_join_from(writer->variant, access, column);
            writer->copy = (int)((row - y) * width + column - x);
            const char *pointer = ptx_pointer(
                writer, access, (int64_t)(x * value.step[0] + y * value.step[1] - join.skipped));
            writer->copy = (int)(row * width + column);
            write_plain(writer, access, join, pointer);
        }
    }
}
