#include "preload/ptx/emit/accesses.h"

#include "preload/ptx/emit/joins.h"
#include "preload/ptx/emit/runs.h"

#define MOST_STEP (1U << 24) /* Larger displacements do not fit in an instruction. */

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
    if (!ptx_has_modifiers(load, ".nc") || ptx_variant_is_dependent(variant))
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

static const char *vector_type(struct ptx_writer *writer, const struct ptx_instruction *access,
                               unsigned bytes)
{
    unsigned count = bytes * 8 / access->type.bits;
    return count == 1 ? element_type(access)
                      : ptx_format(writer, "vector<%s, %u>", element_type(access), count);
}

static const char *load_text(struct ptx_writer *writer, const struct ptx_instruction *load,
                             unsigned bytes, const char *pointer)
{
    bool is_read_only = stays_read_only(writer, load) && bytes <= PTX_VECTOR_BYTES;
    return ptx_format(writer, "%s<%s>(%s)", is_read_only ? "load_read_only" : "load",
                      vector_type(writer, load, bytes), pointer);
}

/* The copies of a join follow the current one. */
static void write_load(struct ptx_writer *writer, const struct ptx_instruction *load,
                       struct ptx_join join, const char *pointer)
{
    unsigned count = load->result_count, first = join.skipped * 8 / load->type.bits;
    const char *value = load_text(writer, load, join.bytes, pointer);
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
    ptx_line(writer, "store<%s>(%s, %s);", vector_type(writer, store, join.bytes), pointer, values);
}

static void write_plain(struct ptx_writer *writer, const struct ptx_instruction *access,
                        struct ptx_join join, const char *pointer)
{
    (access->opcode == PTX_LD_OP ? write_load : write_store)(writer, access, join, pointer);
}

static void write_alone(struct ptx_writer *writer, const struct ptx_instruction *access,
                        const char *pointer)
{
    write_plain(writer, access, (struct ptx_join){.bytes = ptx_access_size(access), .copies = 1},
                pointer);
}

static const char *run_name(struct ptx_writer *writer, uint32_t first, int copy)
{
    int own = writer->copy;
    writer->copy = copy;
    const char *name = ptx_own_name(writer, ptx_format(writer, "run%u", first));
    writer->copy = own;
    return name;
}

void ptx_declare_runs(struct ptx_writer *writer)
{
    const struct ptx_run *runs = writer->variant->runs;
    for (uint32_t i = 0; i < writer->code->instruction_count; i++)
        if (runs[i].bytes && runs[i].first == i)
            ptx_line(writer, "%s %s;",
                     vector_type(writer, &writer->code->instructions[i], runs[i].bytes),
                     run_name(writer, i, writer->copy));
}

/* Moves the current copy's values between its registers and the vector of the copy `owner`. */
static void write_run_part(struct ptx_writer *writer, const struct ptx_instruction *access,
                           struct ptx_run run, int owner)
{
    for (unsigned i = 0; i + 1 < access->operand_count; i++) {
        const char *element = ptx_format(writer, "%s.at[%u]", run_name(writer, run.first, owner),
                                         run.offset * 8 / access->type.bits + i);
        if (access->opcode == PTX_LD_OP)
            ptx_write(writer, &access->operands[i], element, access->type);
        else
            ptx_line(writer, "%s = %s;", element,
                     ptx_read(writer, &values_of(access)[i], access->type));
    }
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

/* A vector goes element by element. The results may overwrite the address. */
static void write_volatile(struct ptx_writer *writer, const struct ptx_instruction *access)
{
    const char *type = element_type(access);
    const char *start =
        ptx_format(writer, "(volatile %s *)(%s)", type, ptx_pointer(writer, access, 0));
    unsigned count = access->operand_count - 1;
    if (count > 1) {
        ptx_line(writer, "{");
        ptx_line(writer, "volatile %s *elements = %s;", type, start);
    }
    for (unsigned i = 0; i < count; i++) {
        const char *place =
            count > 1 ? ptx_format(writer, "elements[%u]", i) : ptx_format(writer, "*%s", start);
        if (access->opcode == PTX_LD_OP)
            ptx_write(writer, &access->operands[i], place, access->type);
        else
            ptx_line(writer, "%s = %s;", place,
                     ptx_read(writer, &values_of(access)[i], access->type));
    }
    if (count > 1)
        ptx_line(writer, "}");
}

bool ptx_write_access(struct ptx_writer *writer, const struct ptx_instruction *access)
{
    if (access->opcode != PTX_LD_OP && access->opcode != PTX_ST_OP)
        return false;
    if ((ptx_has_modifiers(access, ".volatile") && access->operand_count == 2) ||
        ptx_kernel_needs_volatile(writer->variant->kernel, access)) {
        write_volatile(writer, access);
        return true;
    }
    if (!ptx_is_plain_access(access))
        return false;
    if (ptx_loads_argument(writer->code, access))
        write_argument(writer, access);
    else
        write_alone(writer, access, ptx_pointer(writer, access, 0));
    return true;
}

static int copy_at(const struct ptx_writer *writer, unsigned column, unsigned row)
{
    const struct ptx_variant *variant = writer->variant;
    return variant->copy_count > 1 ? (int)(row * variant->copies[0] + column) : PTX_ONLY_COPY;
}

/* Makes the copy current. An address at a known distance from an earlier copy's is written so,
 * which saves registers, unless the load itself overwrites that address. */
static const char *pointer_at(struct ptx_writer *writer, const struct ptx_instruction *access,
                              unsigned column, unsigned row, unsigned skipped)
{
    const struct ptx_operand *address = ptx_address_of(access);
    struct ptx_frame frame;
    struct ptx_value value = ptx_address_value(writer->variant, access, &frame);
    unsigned steps[] = {column, row};
    for (int d = 0; d < 2; d++) {
        if (!value.has_step[d] || value.step[d] + MOST_STEP >= 2 * (uint64_t)MOST_STEP)
            steps[d] = 0;
        for (unsigned i = 0; i < access->result_count; i++)
            if (access->operands[i].kind == address->kind &&
                access->operands[i].index == address->index)
                steps[d] = 0;
    }
    writer->copy = copy_at(writer, column - steps[0], row - steps[1]);
    const char *pointer = ptx_pointer(
        writer, access, (int64_t)(steps[0] * value.step[0] + steps[1] * value.step[1] - skipped));
    writer->copy = copy_at(writer, column, row);
    return pointer;
}

static const char *unaligned_text(struct ptx_writer *writer, const struct ptx_instruction *load,
                                  struct ptx_run run, const char *pointer)
{
    const struct ptx_operand *address = ptx_address_of(load);
    return ptx_format(
        writer, "load_unaligned<%s>(%s, (%s + %u) %% 8)", vector_type(writer, load, run.bytes),
        pointer, ptx_read(writer, address, PTX_U32), (unsigned)((address->value - run.offset) % 8));
}

/* Copies that load from one address share the first one's vector. */
static void write_run(struct ptx_writer *writer, const struct ptx_instruction *access,
                      struct ptx_run run, const unsigned copies[2])
{
    struct ptx_frame frame;
    struct ptx_value address = ptx_address_value(writer->variant, access, &frame);
    bool is_load = access->opcode == PTX_LD_OP;
    unsigned owners[2];
    for (int d = 0; d < 2; d++)
        owners[d] = is_load && ptx_value_is_uniform_along(&address, d) ? 1 : frame.copies[d];
    bool starts = is_load && access == &writer->code->instructions[run.first];
    for (unsigned i = 0; starts && i < owners[0] * owners[1]; i++) {
        const char *pointer = pointer_at(writer, access, i % owners[0], i / owners[0], run.offset);
        ptx_line(writer, "%s = %s;", run_name(writer, run.first, writer->copy),
                 run.is_unaligned ? unaligned_text(writer, access, run, pointer)
                                  : load_text(writer, access, run.bytes, pointer));
    }
    for (unsigned i = 0; i < copies[0] * copies[1]; i++) {
        unsigned column = i % copies[0], row = i / copies[0];
        const char *pointer = pointer_at(writer, access, column, row, run.offset);
        write_run_part(writer, access, run,
                       copy_at(writer, owners[0] > 1 ? column : 0, owners[1] > 1 ? row : 0));
        if (!is_load && run.is_last)
            ptx_line(writer, "store(%s, %s);", pointer, run_name(writer, run.first, writer->copy));
    }
}

static void write_join(struct ptx_writer *writer, const struct ptx_instruction *access,
                       struct ptx_join join, unsigned column, unsigned row)
{
    const char *pointer = pointer_at(writer, access, column, row, join.skipped);
    if (join.is_checked)
        ptx_line(writer, "if ((u64)(%s) %% %u == 0) {", pointer, join.bytes);
    write_plain(writer, access, join, pointer);
    if (!join.is_checked)
        return;
    ptx_line(writer, "} else {");
    for (unsigned i = 0; i < join.copies; i++)
        write_alone(writer, access, pointer_at(writer, access, column + i, row, 0));
    ptx_line(writer, "}");
}

void ptx_write_accesses(struct ptx_writer *writer, const struct ptx_instruction *access,
                        const unsigned copies[2])
{
    struct ptx_run run = writer->variant->runs[access - writer->code->instructions];
    if (run.bytes) {
        write_run(writer, access, run, copies);
        return;
    }
    for (unsigned row = 0; row < copies[1]; row++) {
        struct ptx_join join;
        for (unsigned column = 0; column < copies[0]; column += join.copies) {
            join = ptx_join_from(writer->variant, access, column);
            write_join(writer, access, join, column, row);
        }
    }
}
