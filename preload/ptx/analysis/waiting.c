#include "preload/ptx/analysis/waiting.h"

#include <string.h>

#define MOST_RETRY_LENGTH 200

/* Every cycle through an instruction has a backward branch that spans it. */
struct span {
    uint32_t first;
    uint32_t last;      /* The nearest such branch, or 0 if there is none. */
    int32_t loop_count; /* How many there are. */
};

static void find_spans(const struct ptx_code *code, struct span *spans, uint32_t *open)
{
    uint32_t open_count = 0;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        open[open_count++] = i;
        if (!ptx_branches_back(code, i))
            continue;
        uint32_t first = code->instructions[i].operands[0].index;
        spans[first].loop_count++;
        spans[i + 1].loop_count--;
        for (; open_count && open[open_count - 1] >= first; open_count--) {
            spans[open[open_count - 1]].first = first;
            spans[open[open_count - 1]].last = i;
        }
    }
    for (uint32_t i = 1; i < code->instruction_count; i++)
        spans[i].loop_count += spans[i - 1].loop_count;
}

static void follow_sources(struct ptx_marks *marks, const struct ptx_instruction *definition,
                           unsigned marked)
{
    ptx_marks_add(marks, &definition->guard, marked);
    for (unsigned i = definition->result_count; i < definition->operand_count; i++)
        ptx_marks_add(marks, &definition->operands[i], marked);
}

static bool has_marked_result(const struct ptx_instruction *instruction, const uint8_t *marks)
{
    for (unsigned i = 0; i < instruction->result_count; i++)
        if (instruction->operands[i].kind == PTX_REGISTER && marks[instruction->operands[i].index])
            return true;
    return false;
}

/* The register whose value this one has at `at`, through copies in straight code since `first`. */
static uint32_t copied_from(const struct ptx_code *code, uint32_t index, uint32_t first,
                            uint32_t at, uint32_t *defined_at)
{
    *defined_at = PTX_NONE;
    while (at-- > first) {
        const struct ptx_instruction *instruction = &code->instructions[at];
        for (unsigned i = 0; i < instruction->result_count; i++) {
            if (instruction->operands[i].kind != PTX_REGISTER ||
                instruction->operands[i].index != index)
                continue;
            if (!ptx_is_copy(instruction) || instruction->operands[1].kind != PTX_REGISTER) {
                *defined_at = at;
                return index;
            }
            index = instruction->operands[1].index;
        }
    }
    return index;
}

static bool is_same_value(const struct ptx_code *code, struct span span,
                          const struct ptx_operand *a, uint32_t a_at, const struct ptx_operand *b,
                          uint32_t b_at)
{
    uint32_t a_source, b_source;
    return a->kind == PTX_REGISTER && b->kind == PTX_REGISTER &&
           copied_from(code, a->index, span.first, a_at, &a_source) ==
               copied_from(code, b->index, span.first, b_at, &b_source) &&
           a_source == b_source;
}

/* A loop that repeats only when its compare-and-swap fails, and then expects what it has just
 * seen, repeats only because another thread got ahead. It does not wait. */
static bool is_retry(const struct ptx_definitions *definitions, uint32_t at, struct span span)
{
    const struct ptx_code *code = definitions->code;
    const struct ptx_instruction *swap = &code->instructions[at];
    const struct ptx_operand *guard = &code->instructions[span.last].guard;
    const struct ptx_instruction *test = ptx_only_definition(definitions, guard);
    if (!ptx_has_modifiers(swap, ".cas") || span.loop_count != 1 || !test ||
        span.last - span.first > MOST_RETRY_LENGTH || test->opcode != PTX_SETP_OP ||
        !ptx_is_integer_form(test, guard->is_negated ? ".eq" : ".ne"))
        return false;
    uint32_t test_at = (uint32_t)(test - code->instructions);
    const struct ptx_operand *seen = &swap->operands[0], *expected = &swap->operands[2];
    if (test_at < at || expected->kind != PTX_REGISTER)
        return false;
    uint32_t source;
    struct ptx_operand carried = *expected;
    carried.index = copied_from(code, expected->index, span.first, at, &source);
    if (source != PTX_NONE || !is_same_value(code, span, seen, at + 1, &carried, span.last))
        return false;
    for (unsigned side = 1; side <= 2; side++)
        if (is_same_value(code, span, seen, at + 1, &test->operands[side], test_at) &&
            is_same_value(code, span, expected, at, &test->operands[3 - side], test_at))
            return true;
    return false;
}

static bool is_reload(const struct ptx_definitions *definitions,
                      const struct ptx_instruction *instruction, struct span span,
                      const uint8_t *feeds_branch)
{
    if (instruction->opcode != PTX_LD_OP || instruction->space > PTX_GLOBAL ||
        ptx_has_modifiers(instruction, ".nc") || !has_marked_result(instruction, feeds_branch))
        return false;
    const struct ptx_operand *address = ptx_address_of(instruction);
    return address->kind != PTX_REGISTER ||
           !ptx_is_defined_between(definitions, address->index, span.first, span.last);
}

static bool only_loads(const struct ptx_code *code, struct span span)
{
    if (span.last - span.first > MOST_RETRY_LENGTH)
        return false;
    for (uint32_t i = span.first; i < span.last; i++)
        if (code->instructions[i].effects & (PTX_WRITES | PTX_BARRIER) ||
            code->instructions[i].opcode == PTX_BRA_OP)
            return false;
    return true;
}

/* One thread may then look for all, and tell the others through shared memory. */
static bool has_barrier(const struct ptx_code *code, struct span span)
{
    if (span.last - span.first > MOST_RETRY_LENGTH)
        return true;
    for (uint32_t i = span.first; i < span.last; i++)
        if (code->instructions[i].effects & PTX_BARRIER)
            return true;
    return false;
}

static bool observes_others(const struct ptx_definitions *definitions, uint32_t at,
                            struct span span)
{
    const struct ptx_instruction *instruction = &definitions->code->instructions[at];
    const struct ptx_operand *result = instruction->operands;
    if (instruction->effects & PTX_FENCE)
        return true;
    if (instruction->opcode == PTX_ATOM_OP)
        return result->kind == PTX_REGISTER && definitions->is_read[result->index] &&
               !is_retry(definitions, at, span);
    return instruction->effects & PTX_ORDERED && instruction->effects & PTX_READS;
}

int ptx_waiting_find(const struct ptx_definitions *definitions, struct arena *arena,
                     struct ptx_waiting *waiting)
{
    const struct ptx_code *code = definitions->code;
    struct span *spans = arena_array(arena, code->instruction_count + 1, sizeof(*spans));
    uint32_t *open = arena_array(arena, code->instruction_count, sizeof(*open));
    struct ptx_marks feeds_branch;
    waiting->is_polling = arena_array(arena, code->instruction_count, sizeof(bool));
    if (!spans || !open || !waiting->is_polling ||
        ptx_marks_start(definitions, arena, &feeds_branch) < 0)
        return -1;
    find_spans(code, spans, open);
    for (uint32_t i = 0; i < code->instruction_count; i++)
        if (spans[i].last && code->instructions[i].opcode == PTX_BRA_OP)
            ptx_marks_add(&feeds_branch, &code->instructions[i].guard, 1);
    ptx_marks_spread(&feeds_branch, follow_sources);
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        if (!spans[i].last)
            continue;
        bool reloads = is_reload(definitions, instruction, spans[i], feeds_branch.of);
        waiting->reloads |= reloads;
        waiting->swaps |=
            instruction->opcode == PTX_ATOM_OP && strstr(instruction->modifiers, ".cas");
        waiting->is_polling[i] = reloads && only_loads(code, spans[i]);
        if (waiting->is_polling[i] || observes_others(definitions, i, spans[i])) {
            waiting->may_wait = true;
            waiting->may_wait_for_grid |= instruction->space != PTX_SHARED;
            waiting->acts_on_grid |=
                instruction->space != PTX_SHARED &&
                (instruction->effects & PTX_FENCE || has_barrier(code, spans[i]) ||
                 has_marked_result(instruction, feeds_branch.of));
        }
    }
    return 0;
}
