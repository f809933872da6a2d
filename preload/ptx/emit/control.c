#include "preload/ptx/emit/control.h"

#include "preload/ptx/emit/statements.h"

#include <inttypes.h>

#define MOST_UNROLLED_LENGTH 2000
#define MOST_REMAINDER_LENGTH 24

/* Some basic blocks, written in their order. */
struct section {
    const bool *has;
    const char *prefix; /* Of its labels. */
    uint32_t end;       /* The block at which it is left. */
    const char *leave;  /* The statement that does so. */
    uint32_t loop;      /* The first block of the open `for`, or PTX_NONE. */
};

static const struct ptx_flow *flow_of(const struct ptx_writer *writer)
{
    return &writer->variant->kernel->flow;
}

static const char *jump(struct ptx_writer *writer, const struct section *section, uint32_t target)
{
    if (target == section->end)
        return section->leave;
    if (target == flow_of(writer)->exit)
        return "return;";
    if (target == section->loop)
        return "continue;";
    return ptx_format(writer, "goto %s%" PRIu32 ";", section->prefix, target);
}

static const char *apart_label(struct ptx_writer *writer, uint32_t fork, unsigned copy)
{
    return ptx_format(writer, "apart%" PRIu32 "_%u", fork, copy);
}

static const char *condition_of(struct ptx_writer *writer, const struct ptx_block *block)
{
    return ptx_read(writer, ptx_block_condition(flow_of(writer), block), PTX_BOOL);
}

static void write_check(struct ptx_writer *writer, uint32_t index, const char *label)
{
    const struct ptx_block *block = &flow_of(writer)->blocks[index];
    writer->copy = 0;
    const char *first = condition_of(writer, block), *differs = "";
    while (++writer->copy < (int)writer->variant->copy_count)
        differs = ptx_format(writer, "%s%s(%s != %s)", differs, *differs ? " | " : "",
                             condition_of(writer, block), first);
    ptx_line(writer, "if (__builtin_expect(%s, 0)) goto %s;", differs, label);
}

/* Gives the block that must come next, or PTX_NONE. */
static uint32_t write_branch(struct ptx_writer *writer, const struct section *section,
                             uint32_t index)
{
    const struct ptx_block *block = &flow_of(writer)->blocks[index];
    enum ptx_parting parting =
        writer->is_in_lockstep ? writer->variant->partings[index] : PTX_TOGETHER;
    if (block->stops)
        ptx_line(writer, "return;");
    if (!ptx_block_forks(block))
        return block->taken != PTX_NONE ? block->taken : block->next;
    if (parting == PTX_APART) {
        ptx_line(writer, "goto %s;", apart_label(writer, index, 0));
        return PTX_NONE;
    }
    if (parting != PTX_TOGETHER)
        write_check(writer, index,
                    parting == PTX_RESTART ? PTX_RESTART_LABEL : apart_label(writer, index, 0));
    if (writer->is_in_lockstep && writer->variant->copy_count > 1)
        writer->copy = 0;
    ptx_line(writer, "if (%s) %s", condition_of(writer, block),
             jump(writer, section, block->taken));
    return block->next;
}

/* 0 unless the block is a counted loop. */
static uint32_t count_iterations(const struct ptx_writer *writer, uint32_t block)
{
    const uint32_t *iterations = writer->variant->counted.iterations;
    return iterations ? iterations[block] : 0;
}

/* Gives 0 to leave the choice to the compiler. The first compiler marks the loops that it has
 * unrolled, and the short ones that do the remaining iterations. */
static unsigned unroll_factor(const struct ptx_writer *writer, uint32_t first, uint32_t last)
{
    const struct ptx_variant *variant = writer->variant;
    const struct ptx_block *blocks = flow_of(writer)->blocks;
    uint32_t length = blocks[last].end - blocks[first].first, work = 0;
    bool is_marked = false;
    if (!writer->is_in_lockstep)
        return 1;
    for (uint32_t i = blocks[first].first; i < blocks[last].end; i++) {
        unsigned copies[2];
        ptx_count_working_copies(writer, &writer->code->instructions[i], copies);
        /* The compiler folds most of a counted loop's arithmetic on indices into addresses. */
        if (!count_iterations(writer, first) || writer->code->instructions[i].effects ||
            !ptx_type_is_integer(writer->code->instructions[i].type))
            work += copies[0] * copies[1];
        is_marked |= writer->code->instructions[i].opcode == PTX_NO_UNROLL_OP;
    }
    if (!variant->plan->unroll || (is_marked && length <= MOST_REMAINDER_LENGTH))
        return is_marked;
    unsigned factor = variant->plan->unroll;
    while (factor > 1 && factor * work > MOST_UNROLLED_LENGTH)
        factor /= 2;
    return factor;
}

static bool is_endless(const struct ptx_flow *flow, uint32_t first, uint32_t last)
{
    for (uint32_t i = first; i <= last; i++) {
        const struct ptx_block *block = &flow->blocks[i];
        if (block->stops || (block->taken != PTX_NONE && block->taken > last) ||
            (block->next != PTX_NONE && block->next > last))
            return false;
    }
    return true;
}

static void open_block(struct ptx_writer *writer, struct section *section, uint32_t index)
{
    const struct ptx_flow *flow = flow_of(writer);
    uint32_t last = flow->blocks[index].loop_last;
    if (flow->blocks[index].is_target || writer->variant->copy_count > 1)
        text_append_format(&writer->text, "%s%" PRIu32 ":;\n", section->prefix, index);
    if (last == PTX_NONE || !section->has[last])
        return;
    unsigned factor = unroll_factor(writer, index, last);
    if (factor)
        ptx_line(writer, "#pragma unroll %u", factor);
    if (count_iterations(writer, index)) {
        ptx_line(writer, "for (u64 iteration = 0;; iteration++) {");
        ptx_line(writer, "__builtin_assume(iteration < %" PRIu32 ");",
                 count_iterations(writer, index));
    } else {
        ptx_line(writer, "for (;;) {");
    }
    /* C++ may drop a loop that neither ends nor has an effect. */
    if (is_endless(flow, index, last))
        ptx_line(writer, "asm volatile(\"\");");
    section->loop = index;
}

static uint32_t next_in(const struct ptx_flow *flow, const struct section *section, uint32_t index)
{
    while (index < flow->exit && !section->has[index])
        index++;
    return index;
}

static void write_section(struct ptx_writer *writer, struct section *section)
{
    const struct ptx_flow *flow = flow_of(writer);
    for (uint32_t index = next_in(flow, section, 0), following; index < flow->exit;
         index = following) {
        following = next_in(flow, section, index + 1);
        open_block(writer, section, index);
        for (uint32_t i = flow->blocks[index].first; i < flow->blocks[index].end; i++)
            ptx_write_instruction(writer, &writer->code->instructions[i]);
        uint32_t next = write_branch(writer, section, index);
        if (section->loop != PTX_NONE && flow->blocks[section->loop].loop_last == index) {
            ptx_line(writer, next == section->loop ? "continue;" : "break;");
            ptx_line(writer, "}");
            next = next == section->loop ? PTX_NONE : next;
            section->loop = PTX_NONE;
        }
        if (next != PTX_NONE && (next != following || next == flow->exit))
            ptx_line(writer, "%s", jump(writer, section, next));
    }
}

static void write_apart(struct ptx_writer *writer, const struct section *lockstep, uint32_t fork,
                        const bool *region)
{
    const struct ptx_block *block = &flow_of(writer)->blocks[fork];
    unsigned count = writer->variant->copy_count;
    ptx_line(writer, "// The merged threads take the branch in %s%" PRIu32 " one after another.",
             lockstep->prefix, fork);
    for (unsigned copy = 0; copy < count; copy++) {
        const char *label = apart_label(writer, fork, copy);
        struct section section = {
            .has = region,
            .prefix = ptx_format(writer, "%s_", label),
            .end = block->rejoin,
            .leave = copy + 1 < count
                         ? ptx_format(writer, "goto %s;", apart_label(writer, fork, copy + 1))
                         : jump(writer, lockstep, block->rejoin),
            .loop = PTX_NONE,
        };
        writer->copy = (int)copy;
        text_append_format(&writer->text, "%s:\n", label);
        ptx_line(writer, "%s", jump(writer, &section, write_branch(writer, &section, fork)));
        write_section(writer, &section);
    }
}

void ptx_write_lockstep(struct ptx_writer *writer)
{
    const struct ptx_variant *variant = writer->variant;
    const struct ptx_flow *flow = flow_of(writer);
    struct section section = {variant->runs_in_lockstep, "step", flow->exit, "return;", PTX_NONE};
    bool *region = arena_array(writer->arena, flow->block_count, sizeof(*region));
    writer->text.failed |= !region;
    writer->is_in_lockstep = true;
    write_section(writer, &section);
    writer->is_in_lockstep = false;
    for (uint32_t fork = 0; region && fork < flow->block_count; fork++) {
        if (variant->partings[fork] != PTX_APART && variant->partings[fork] != PTX_CHECKED)
            continue;
        ptx_flow_region(flow, fork, region);
        write_apart(writer, &section, fork, region);
    }
}

void ptx_write_alone(struct ptx_writer *writer)
{
    const struct ptx_flow *flow = flow_of(writer);
    bool *is_reachable = arena_array(writer->arena, flow->block_count, sizeof(*is_reachable));
    writer->text.failed |= !is_reachable;
    if (!is_reachable)
        return;
    for (uint32_t i = 0; i < flow->block_count; i++)
        is_reachable[i] = flow->blocks[i].is_reachable;
    struct section section = {is_reachable, "alone", flow->exit, "goto finished;", PTX_NONE};
    write_section(writer, &section);
    text_append_format(&writer->text, "finished:;\n");
}
