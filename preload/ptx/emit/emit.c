/* The kernel's signature and declarations, and where each of the original's threads lies. */
#include "preload/ptx/emit/accesses.h"
#include "preload/ptx/emit/control.h"
#include "preload/ptx/emit/decide.h"
#include "preload/ptx/emit/geometry.h"
#include "preload/ptx/emit/prelude.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_LINE 90
#define TABLE_ROW 16

/* Loads from a `const` one would be non-coherent. */
static void write_table(struct ptx_writer *writer, uint32_t index)
{
    const struct ptx_symbol *table = &writer->code->symbols[index];
    ptx_line(writer, "__device__ %s__align__(%u) u8 table%" PRIu32 "[] = {",
             writer->variant->plan->overlap ? "" : "const ", table->alignment, index);
    for (size_t start = 0; start < table->size; start += TABLE_ROW) {
        const char *row = "";
        for (size_t i = start; i < table->size && i < start + TABLE_ROW; i++)
            row = ptx_format(writer, "%s%s%u,", row, *row ? " " : "", table->bytes[i]);
        ptx_line(writer, "%s", row);
    }
    ptx_line(writer, "};");
}

/* A constant variable cannot change while a kernel runs, unless the previous one is still running.
 */
static const char *added_parameters(struct ptx_writer *writer, const char *list)
{
    const struct ptx_variant *variant = writer->variant;
    bool is_dependent = ptx_variant_is_dependent(variant);
    for (unsigned i = 0; i < RECOMPILED_MAX_POINTERS; i++) {
        const struct ptx_group *group = &variant->groups[i];
        if (group->usage.is_read || group->usage.is_written)
            list = ptx_format(writer, "%s,\n    char *%sbase%u /* argument%u + %u */", list,
                              group->is_restricted ? "__restrict__ " : "", i,
                              group->field.parameter, group->field.offset);
    }
    for (uint32_t i = 0; i < writer->code->symbol_count; i++) {
        const struct ptx_symbol *symbol = &writer->code->symbols[i];
        if (symbol->is_used && symbol->kind >= PTX_GLOBAL_VARIABLE)
            list = ptx_format(writer, "%s,\n    char *%s%s /* %s */", list,
                              symbol->kind == PTX_CONST_VARIABLE && !is_dependent ? "__restrict__ "
                                                                                  : "",
                              ptx_root_pointer(writer, i), symbol->name);
    }
    if (variant->recompiled.takes_grid)
        list = ptx_format(writer, "%s,\n    grid_size original_grid", list);
    return list;
}

static void write_signature(struct ptx_writer *writer)
{
    const uint32_t *block = writer->variant->recompiled.block;
    unsigned least_blocks = writer->variant->least_blocks;
    struct text_builder parameters = {0};
    for (uint32_t i = 0; i < writer->code->parameter_count; i++) {
        const struct ptx_symbol *symbol = &writer->code->symbols[i];
        if (symbol->size == symbol->alignment && symbol->size <= sizeof(uint64_t))
            text_append_format(&parameters, ",\n    const u%zu", symbol->size * 8);
        else
            text_append_format(&parameters, ",\n    const __grid_constant__ bytes<%zu, %u>",
                               symbol->size, symbol->alignment);
        text_append_format(&parameters, " argument%" PRIu32, i);
    }
    char *own = text_finish(&parameters);
    writer->text.failed |= !own;
    const char *list = added_parameters(writer, own ? own : "");
    ptx_line(writer, "extern \"C\" __global__ void __launch_bounds__(%" PRIu32 "%s) %s(%s)",
             block[0] * block[1] * block[2],
             least_blocks ? ptx_format(writer, ", %u", least_blocks) : "", PTX_ENTRY_NAME,
             list + (*list == ','));
    free(own);
}

static void write_escape(struct ptx_writer *writer, const char *pointer)
{
    ptx_line(writer, "asm volatile(\"\" :: \"l\"(%s) : \"memory\");", pointer);
}

/* It comes before every exit too. A kernel that ended without it would let the next one pass the
 * previous one. */
static void write_wait(struct ptx_writer *writer)
{
    ptx_line(writer, "asm volatile(\"griddepcontrol.wait;\" ::: \"memory\");");
    ptx_line(writer,
             "// The compiler must take these for written, or it reads them non-coherently.");
    for (unsigned i = 0; i < RECOMPILED_MAX_POINTERS; i++)
        if (writer->variant->groups[i].usage.is_read)
            write_escape(writer, ptx_format(writer, "base%u", i));
    for (uint32_t i = 0; i < writer->code->symbol_count; i++) {
        const struct ptx_symbol *symbol = &writer->code->symbols[i];
        if (symbol->is_used && (symbol->kind == PTX_TABLE || symbol->kind >= PTX_GLOBAL_VARIABLE))
            write_escape(writer, ptx_root_pointer(writer, i));
    }
}

static void declare_shared(struct ptx_writer *writer)
{
    unsigned least = writer->variant->lockstep.shared_alignment, dynamic_alignment = 0;
    for (uint32_t i = 0; i < writer->code->symbol_count; i++) {
        const struct ptx_symbol *symbol = &writer->code->symbols[i];
        unsigned alignment = symbol->alignment > least ? symbol->alignment : least;
        if (symbol->is_used && symbol->kind == PTX_SHARED_ARRAY)
            ptx_line(writer, "__shared__ __align__(%u) char shared%" PRIu32 "[%" PRIu64 "];",
                     alignment, i,
                     (writer->variant->packed - 1) * ptx_geometry_shared_pitch(symbol) +
                         symbol->size);
        if (symbol->is_used && symbol->kind == PTX_DYNAMIC_SHARED && alignment > dynamic_alignment)
            dynamic_alignment = alignment;
    }
    if (dynamic_alignment)
        ptx_line(writer, "extern __shared__ __align__(%u) char dynamic_shared[];",
                 dynamic_alignment);
}

/* Each starts at zero, since C++ may not read what was never written. */
static void declare_registers(struct ptx_writer *writer, struct ptx_type type)
{
    const char *list = "";
    for (uint32_t i = 0; i <= writer->code->register_count; i++) {
        bool is_end = i == writer->code->register_count;
        if (*list && (is_end || strlen(list) > MOST_LINE)) {
            ptx_line(writer, "%s%s;", ptx_type_name(type), list + 1);
            list = "";
        }
        if (!is_end && memcmp(&writer->code->registers[i], &type, sizeof(type)) == 0)
            list = ptx_format(writer, "%s, %s{}", list, ptx_register_name(writer, i));
    }
}

static void declare_copy(struct ptx_writer *writer)
{
    static const struct ptx_type types[] = {
        {PTX_PREDICATE, 1}, {PTX_UNSIGNED, 8}, {PTX_UNSIGNED, 16}, {PTX_UNSIGNED, 32},
        {PTX_UNSIGNED, 64}, {PTX_FLOAT, 32},   {PTX_FLOAT, 64},
    };
    const struct ptx_code *code = writer->code;
    bool has_carry = false;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        declare_registers(writer, types[i]);
    for (uint32_t i = 0; i < code->instruction_count; i++)
        has_carry |= ptx_writes_carry(&code->instructions[i]);
    if (has_carry)
        ptx_line(writer, "bool %s{};", ptx_own_name(writer, "carry"));
    for (uint32_t i = 0; i < code->symbol_count; i++)
        if (code->symbols[i].is_used && code->symbols[i].kind == PTX_LOCAL_ARRAY)
            ptx_line(writer, "__align__(%u) char %s[%zu];", code->symbols[i].alignment,
                     ptx_root_pointer(writer, i), code->symbols[i].size);
}

static uint32_t most_new_blocks(const struct ptx_variant *variant, int d)
{
    const struct recompiled *recompiled = &variant->recompiled;
    uint64_t threads = (uint64_t)recompiled->most_grid[d] * recompiled->original_block[d];
    return (uint32_t)((threads + recompiled->tile[d] - 1) / recompiled->tile[d]);
}

static bool needs_place(const struct ptx_variant *variant, int d)
{
    const struct ptx_indices *indices = &variant->kernel->indices;
    return indices->is_read[PTX_TID][d] || indices->is_read[PTX_CTAID][d] ||
           ptx_geometry_overshoots(variant, d) || (d == 0 && variant->packed > 1);
}

/* The original's indices of one copy, which is that many from the first along the dimension. */
static void declare_place(struct ptx_writer *writer, int d, const char *copy)
{
    const struct ptx_variant *variant = writer->variant;
    uint32_t size = variant->recompiled.original_block[d], width = variant->recompiled.block[d];
    const char *thread = ptx_index_name(writer, "thread", d),
               *block = ptx_index_name(writer, "block", d);
    const char *global = ptx_index_name(writer, "global", d);
    const char *new_block =
        most_new_blocks(variant, d) > 1 ? ptx_format(writer, "blockIdx.%c", 'x' + d) : "0";
    const char *within = width > 1 ? ptx_format(writer, "threadIdx.%c", 'x' + d) : "0";
    if (variant->copies[d] > 1 && ptx_geometry_is_adjacent(variant, d))
        within = ptx_format(writer, "%s * %u + %s", within, variant->copies[d], copy);
    else if (variant->copies[d] > 1)
        within = ptx_format(writer, "%s + %s * %" PRIu32, within, copy, width);
    if (variant->reshapes)
        ptx_line(writer,
                 "const u32 %s = %s * %" PRIu32 " + %s, %s = %s %% %" PRIu32 ", %s = %s / %" PRIu32
                 ";",
                 global, new_block, variant->recompiled.tile[d], within, thread, global, size,
                 block, global, size);
    else
        ptx_line(writer, "const u32 %s = %s, %s = %s, %s = %s * %" PRIu32 " + %s;", thread, within,
                 block, new_block, global, block, size, thread);
}

static void write_edge(struct ptx_writer *writer, int d, const char *statement)
{
    ptx_line(writer, "if (%s >= %s * %" PRIu32 ") %s", ptx_index_name(writer, "global", d),
             ptx_grid_text(writer, d), writer->variant->recompiled.original_block[d], statement);
}

static void declare_places(struct ptx_writer *writer)
{
    const struct ptx_variant *variant = writer->variant;
    const uint32_t *block = variant->recompiled.block;
    ptx_line(writer, "// The indices that the original's threads had.");
    for (int d = 0; d < 3; d++) {
        if (!needs_place(variant, d))
            continue;
        ptx_line(writer, "__builtin_assume(threadIdx.%c < %" PRIu32 ");", 'x' + d, block[d]);
        ptx_line(writer, "__builtin_assume(blockIdx.%c < %" PRIu32 ");", 'x' + d,
                 most_new_blocks(variant, d));
        for (unsigned i = 0; i < variant->copies[d]; i++) {
            if (variant->copy_count > 1)
                writer->copy = (int)(d ? i * variant->copies[0] : i);
            declare_place(writer, d, ptx_format(writer, "%u", i));
        }
    }
    if (variant->kernel->effects & PTX_WARP)
        ptx_line(writer,
                 "const u32 lane = (threadIdx.x + %" PRIu32 " * (threadIdx.y + %" PRIu32
                 " * threadIdx.z)) %% 32;",
                 block[0], block[1]);
}

static void write_edges(struct ptx_writer *writer)
{
    const struct ptx_variant *variant = writer->variant;
    writer->copy = variant->copy_count > 1 ? 0 : PTX_ONLY_COPY;
    for (int d = 0; d < 3; d++)
        if (ptx_geometry_overshoots(variant, d))
            write_edge(writer, d, "return;");
    for (int d = 0; d < 2; d++) {
        if (ptx_geometry_splits_copies(variant, d)) {
            writer->copy = (int)variant->copy_count - 1;
            write_edge(writer, d, "goto " PTX_RESTART_LABEL ";");
        }
    }
}

static void write_restart(struct ptx_writer *writer)
{
    const struct ptx_variant *variant = writer->variant;
    writer->copy = PTX_ONLY_COPY;
    ptx_line(writer, "// The merged threads have parted before any wrote, so each runs by itself.");
    text_append_format(&writer->text, PTX_RESTART_LABEL ":;\n");
    ptx_line(writer, "#pragma unroll 1");
    ptx_line(writer, "for (u32 copy = 0; copy < %u; copy++) {", variant->copy_count);
    for (int d = 0; d < 3; d++) {
        if (needs_place(variant, d))
            declare_place(writer, d,
                          ptx_format(writer, "copy %c %u", d ? '/' : '%', variant->copies[0]));
        if (ptx_geometry_splits_copies(variant, d))
            write_edge(writer, d, "continue;");
    }
    declare_copy(writer);
    ptx_write_alone(writer);
    ptx_line(writer, "}");
}

static void write_kernel(struct ptx_writer *writer)
{
    const struct ptx_variant *variant = writer->variant;
    for (uint32_t i = 0; i < writer->code->symbol_count; i++)
        if (writer->code->symbols[i].is_used && writer->code->symbols[i].kind == PTX_TABLE)
            write_table(writer, i);
    write_signature(writer);
    ptx_line(writer, "{");
    if (variant->plan->overlap)
        write_wait(writer);
    for (unsigned i = 0; i < RECOMPILED_MAX_POINTERS; i++)
        if (variant->groups[i].is_aligned)
            ptx_line(writer, "base%u = (char *)__builtin_assume_aligned(base%u, %d);", i, i,
                     PTX_VECTOR_BYTES);
    declare_shared(writer);
    declare_places(writer);
    for (unsigned i = 0; i < variant->copy_count; i++) {
        writer->copy = variant->copy_count > 1 ? (int)i : PTX_ONLY_COPY;
        declare_copy(writer);
        ptx_declare_runs(writer);
    }
    ptx_line(writer, "%s", "");
    write_edges(writer);
    ptx_write_lockstep(writer);
    if (variant->restarts)
        write_restart(writer);
    ptx_line(writer, "}");
}

static char *write_source(struct ptx_variant *variant, struct error *error)
{
    struct ptx_writer writer = {
        .variant = variant,
        .code = &variant->kernel->code,
        .arena = &variant->arena,
        .copy = PTX_ONLY_COPY,
    };
    write_kernel(&writer);
    char *kernel = text_finish(&writer.text);
    struct text_builder source = {.failed = !kernel || writer.refused};
    if (!source.failed) {
        text_append_format(&source, "// %s, recompiled from its PTX.\n", writer.code->name);
        ptx_prelude_append(&source, kernel);
        text_append_format(&source, "\n%s", kernel);
    }
    free(kernel);
    error_clear(error);
    if (writer.refused)
        error_format(error, "this form of %s is not supported", writer.refused->mnemonic);
    return text_finish(&source);
}

char *ptx_emit(const struct ptx_kernel *kernel, const struct ptx_launch *launch,
               const struct ptx_plan *plan, struct recompiled *recompiled, struct error *error)
{
    struct ptx_variant variant = {.kernel = kernel, .launch = launch, .plan = plan};
    char *source = ptx_decide(&variant, true, error) == 0 ? write_source(&variant, error) : NULL;
    if (source)
        *recompiled = variant.recompiled;
    arena_clear(&variant.arena);
    return source;
}
