#include "preload/ptx/emit/statements.h"

#include "preload/ptx/emit/accesses.h"
#include "preload/ptx/emit/forms.h"
#include "preload/ptx/emit/inline_ptx.h"

#include <inttypes.h>
#include <string.h>

#define LANE_MASK (PTX_WARP_SIZE - 1)

static bool is_read(const struct ptx_writer *writer, const struct ptx_operand *result)
{
    return result->kind == PTX_REGISTER &&
           writer->variant->kernel->definitions.is_read[result->index];
}

static bool write_global_index(struct ptx_writer *writer, const struct ptx_instruction *instruction)
{
    const struct ptx_indices *indices = &writer->variant->kernel->indices;
    int dimension = indices->global_dimensions[instruction - writer->code->instructions];
    if (dimension)
        ptx_write(writer, instruction->operands, ptx_index_name(writer, "global", dimension - 1),
                  PTX_U32);
    return dimension;
}

static bool write_progression(struct ptx_writer *writer, const struct ptx_instruction *instruction)
{
    const struct ptx_progression *all = writer->variant->counted.progressions;
    const struct ptx_progression *progression =
        all ? &all[instruction - writer->code->instructions] : NULL;
    if (!progression || !progression->is_known)
        return false;
    struct ptx_type type = writer->code->registers[instruction->operands->index];
    const char *value = ptx_format(writer, "%" PRIu64 "ull", progression->first);
    if (progression->step)
        value = ptx_format(writer, "%s + %" PRIu64 "ull * iteration", value, progression->step);
    ptx_write(writer, instruction->operands,
              ptx_format(writer, "(%s)(%s)", ptx_type_name(type), value), type);
    return true;
}

/* An offset keeps its sign where an address is widened. */
static bool write_address_conversion(struct ptx_writer *writer,
                                     const struct ptx_instruction *instruction)
{
    const struct ptx_operand *result = instruction->operands, *source = result + 1;
    bool is_cvta = instruction->opcode == PTX_CVTA_OP;
    if ((is_cvta || instruction->opcode == PTX_CVT_OP) &&
        ptx_origin_passes_through(&writer->variant->origins, instruction)) {
        struct ptx_type from = {PTX_SIGNED, instruction->type.bits};
        ptx_hold(writer, result, ptx_held(writer, source, from),
                 (struct ptx_type){PTX_SIGNED, instruction->first_type.bits});
        return true;
    }
    bool leaves_generic = ptx_has_modifiers(instruction, ".to");
    if (!is_cvta || instruction->type.bits != 64 ||
        !(leaves_generic || ptx_has_modifiers(instruction, "")))
        return false;
    const char *address = ptx_read(writer, source, PTX_U64);
    const char *space = instruction->space == PTX_SHARED ? "shared" : "local";
    if (instruction->space == PTX_SHARED || instruction->space == PTX_LOCAL)
        address = ptx_format(writer,
                             leaves_generic ? "__cvta_generic_to_%s((char *)%s)"
                                            : "(u64)__cvta_%s_to_generic(%s)",
                             space, address);
    ptx_write(writer, result, address, PTX_U64);
    return true;
}

static bool write_packing(struct ptx_writer *writer, const struct ptx_instruction *mov)
{
    unsigned count = mov->operand_count - 1;
    if (mov->opcode != PTX_MOV_OP || mov->type.kind != PTX_BITS || (count != 2 && count != 4) ||
        mov->type.bits < count * 8 || (mov->result_count != 1 && mov->result_count != count))
        return false;
    struct ptx_type part = {PTX_UNSIGNED, (uint8_t)(mov->type.bits / count)};
    const char *whole =
        mov->result_count == 1 ? "" : ptx_read(writer, &mov->operands[count], mov->type);
    for (unsigned i = 0; i < count; i++) {
        const char *shift =
            i ? ptx_format(writer, " %s %u", mov->result_count == 1 ? "<<" : ">>", i * part.bits)
              : "";
        if (mov->result_count == 1)
            whole =
                ptx_format(writer, "%s%s(%s)%s%s", whole, i ? " | " : "", ptx_type_name(mov->type),
                           ptx_read(writer, &mov->operands[1 + i], part), shift);
        else
            ptx_write(writer, &mov->operands[i], ptx_format(writer, "%s%s", whole, shift), part);
    }
    if (mov->result_count == 1)
        ptx_write(writer, mov->operands, whole, mov->type);
    return true;
}

/* The third source packs a mask of the lanes' bits that name a segment, and the last lane. */
static bool write_shuffle(struct ptx_writer *writer, const struct ptx_instruction *shuffle)
{
    static const char *const names[][2] = {
        {".sync.idx", ""}, {".sync.up", "_up"}, {".sync.down", "_down"}, {".sync.bfly", "_xor"}};
    const struct ptx_operand *sources = shuffle->operands + shuffle->result_count;
    if (shuffle->opcode != PTX_SHFL_OP ||
        (shuffle->result_count > 1 && is_read(writer, sources - 1)))
        return false;
    struct ptx_value limits = ptx_lockstep_value(&writer->variant->lockstep, &sources[2], 32);
    unsigned segment = limits.residue >> 8 & LANE_MASK, width = PTX_WARP_SIZE - segment;
    unsigned last = ptx_has_modifiers(shuffle, ".sync.up") ? 0 : width - 1;
    if (!ptx_value_is_constant(&limits) || (width & (width - 1)) ||
        (limits.residue & (width - 1)) != last)
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!ptx_has_modifiers(shuffle, names[i][0]))
            continue;
        const char *call = ptx_format(writer, "__shfl%s_sync(%s, %s, %s & 31, %u)", names[i][1],
                                      ptx_read(writer, &sources[3], PTX_U32),
                                      ptx_read(writer, &sources[0], PTX_U32),
                                      ptx_read(writer, &sources[1], PTX_U32), width);
        ptx_write(writer, shuffle->operands, call, PTX_U32);
        return shuffle->operands[0].kind == PTX_REGISTER;
    }
    return false;
}

static bool reads_hardware(const struct ptx_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_SPECIAL &&
            instruction->operands[i].index == PTX_HARDWARE_REGISTER)
            return true;
    return false;
}

static void write_for_copy(struct ptx_writer *writer, const struct ptx_instruction *instruction)
{
    if (instruction->guard.kind)
        ptx_line(writer, "if (%s) {", ptx_read(writer, &instruction->guard, PTX_BOOL));
    if (reads_hardware(instruction) ||
        !(write_progression(writer, instruction) || write_global_index(writer, instruction) ||
          write_address_conversion(writer, instruction) || write_packing(writer, instruction) ||
          write_shuffle(writer, instruction) || ptx_write_access(writer, instruction) ||
          ptx_write_form(writer, instruction)))
        ptx_write_inline(writer, instruction);
    if (instruction->guard.kind)
        ptx_line(writer, "}");
}

static bool is_same_along(const struct ptx_writer *writer,
                          const struct ptx_instruction *instruction, int dimension)
{
    const struct ptx_lockstep *lockstep = &writer->variant->lockstep;
    bool is_store = instruction->opcode == PTX_ST_OP && ptx_is_plain_access(instruction) &&
                    !instruction->guard.kind &&
                    !writer->variant->runs[instruction - writer->code->instructions].bytes;
    unsigned count = is_store ? instruction->operand_count : instruction->result_count;
    for (unsigned i = 0; i < count; i++) {
        const struct ptx_operand *operand = &instruction->operands[i];
        struct ptx_value value = ptx_lockstep_value(lockstep, operand, 64);
        if (operand->kind == PTX_ABSENT || !ptx_value_is_uniform_along(&value, dimension))
            return false;
    }
    return count > 0;
}

/* Along a dimension where all copies get the same results or store the same, only the first does
 * the work. */
void ptx_count_working_copies(const struct ptx_writer *writer,
                              const struct ptx_instruction *instruction, unsigned copies[2])
{
    for (int d = 0; d < 2; d++)
        copies[d] = instruction->effects & PTX_BARRIER || is_same_along(writer, instruction, d)
                        ? 1
                        : writer->variant->copies[d];
}

static void share_result(struct ptx_writer *writer, uint32_t index, const unsigned computing[2],
                         unsigned source)
{
    const struct ptx_variant *variant = writer->variant;
    unsigned width = variant->copies[0];
    const char *others = "";
    for (unsigned copy = source + 1; copy < variant->copy_count; copy++) {
        writer->copy = (int)copy;
        if (copy / width % computing[1] * width + copy % computing[0] == source)
            others = ptx_format(writer, "%s%s = ", others, ptx_register_name(writer, index));
    }
    writer->copy = (int)source;
    if (*others)
        ptx_line(writer, "%s%s;", others, ptx_register_name(writer, index));
}

static bool may_join(const struct ptx_writer *writer, const struct ptx_instruction *instruction)
{
    return ptx_is_plain_access(instruction) && !instruction->guard.kind &&
           !ptx_loads_argument(writer->code, instruction);
}

static void write_in_lockstep(struct ptx_writer *writer, const struct ptx_instruction *instruction)
{
    unsigned copies[2], width = writer->variant->copies[0];
    ptx_count_working_copies(writer, instruction, copies);
    bool is_joinable = may_join(writer, instruction);
    if (is_joinable)
        ptx_write_accesses(writer, instruction, copies);
    for (unsigned i = 0; i < copies[0] * copies[1]; i++) {
        unsigned copy = i / copies[0] * width + i % copies[0];
        writer->copy = (int)copy;
        if (!is_joinable)
            write_for_copy(writer, instruction);
        for (unsigned k = 0; k < instruction->result_count; k++)
            if (instruction->operands[k].kind == PTX_REGISTER)
                share_result(writer, instruction->operands[k].index, copies, copy);
    }
}

static bool does_nothing(const struct ptx_writer *writer, const struct ptx_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->result_count; i++)
        if (is_read(writer, &instruction->operands[i]))
            return false;
    return !instruction->effects && !ptx_writes_carry(instruction);
}

void ptx_write_instruction(struct ptx_writer *writer, const struct ptx_instruction *instruction)
{
    if (does_nothing(writer, instruction))
        return;
    if (writer->is_in_lockstep && writer->variant->copy_count > 1)
        write_in_lockstep(writer, instruction);
    else if (writer->is_in_lockstep &&
             writer->variant->runs[instruction - writer->code->instructions].bytes)
        ptx_write_accesses(writer, instruction, writer->variant->copies);
    else
        write_for_copy(writer, instruction);
}
