#include "preload/ptx/analysis/counted_loops.h"

#include "policy/base/chars.h"

#include <string.h>

#define MOST_STEPS (1U << 21) /* Of all loops together. */
#define MOST_ENTRY_STEPS 256  /* For one register at a loop's start. */
#define ESTIMATED_ITERATIONS 2
#define MOST_OPERANDS 4

struct number {
    bool is_known;
    uint64_t bits;
};

struct counter {
    struct ptx_counted_loops *loops;
    const struct ptx_code *code;
    struct number *registers;
    uint32_t steps_left;
};

static struct number compare(const struct ptx_instruction *setp, uint64_t a, uint64_t b)
{
    static const char *const names[] = {".eq", ".ne", ".lt", ".le", ".gt", ".ge",
                                        ".lo", ".ls", ".hi", ".hs", NULL};
    bool is_less = setp->type.kind == PTX_SIGNED ? (int64_t)a < (int64_t)b : a < b;
    const bool truths[] = {
        a == b, a != b, is_less, is_less || a == b, !is_less && a != b, !is_less, a<b, a <= b, a> b,
        a >= b};
    int index = chars_index(setp->modifiers, strlen(setp->modifiers), names);
    return (struct number){index >= 0, index >= 0 && truths[index]};
}

/* The sources of a signed instruction have their signs extended. */
static struct number compute_plain(const struct ptx_instruction *instruction, uint64_t a,
                                   uint64_t b, uint64_t c)
{
    bool is_signed = instruction->type.kind == PTX_SIGNED;
    bool is_less = is_signed ? (int64_t)a < (int64_t)b : a < b;
    uint64_t fill = is_signed && (int64_t)a < 0 ? UINT64_MAX : 0;
    switch (instruction->opcode) {
    case PTX_MOV_OP:
    case PTX_CVT_OP:
        return (struct number){true, a};
    case PTX_ADD_OP:
        return (struct number){true, a + b};
    case PTX_SUB_OP:
        return (struct number){true, a - b};
    case PTX_NEG_OP:
        return (struct number){true, -a};
    case PTX_NOT_OP:
        return (struct number){true, ~a};
    case PTX_AND_OP:
        return (struct number){true, a & b};
    case PTX_OR_OP:
        return (struct number){true, a | b};
    case PTX_XOR_OP:
        return (struct number){true, a ^ b};
    case PTX_MIN_OP:
        return (struct number){true, is_less ? a : b};
    case PTX_MAX_OP:
        return (struct number){true, is_less ? b : a};
    case PTX_SELP_OP:
        return (struct number){true, c ? a : b};
    case PTX_SHL_OP:
        return (struct number){b < instruction->type.bits, a << b % 64};
    case PTX_SHR_OP:
        return (struct number){b < instruction->type.bits, ((a ^ fill) >> b % 64) ^ fill};
    default:
        return (struct number){0};
    }
}

static bool is_wide(const struct ptx_instruction *instruction)
{
    return ptx_has_modifiers(instruction, ".wide");
}

static unsigned operand_bits(const struct ptx_instruction *instruction, unsigned place)
{
    enum ptx_opcode opcode = instruction->opcode;
    if ((opcode == PTX_SETP_OP && place == 0) || (opcode == PTX_SELP_OP && place == 3))
        return 1;
    if ((opcode == PTX_SHL_OP || opcode == PTX_SHR_OP) && place == 2)
        return 32;
    if (place == 0 || place == 3)
        return (unsigned)instruction->first_type.bits << is_wide(instruction);
    return instruction->type.bits;
}

/* Whether it computes one integer or truth, which fills its register. */
static bool is_simple(const struct ptx_code *code, const struct ptx_instruction *instruction)
{
    const struct ptx_operand *result = instruction->operands;
    return ptx_is_integer_form(instruction, instruction->modifiers) && !instruction->guard.kind &&
           instruction->operand_count == ptx_opcodes[instruction->opcode].least_operands &&
           instruction->operand_count <= MOST_OPERANDS && result->kind == PTX_REGISTER &&
           code->registers[result->index].kind != PTX_FLOAT &&
           code->registers[result->index].bits == operand_bits(instruction, 0);
}

static struct number read_argument(const struct counter *counter,
                                   const struct ptx_instruction *load)
{
    const struct recompiled *guards = counter->loops->guards;
    for (size_t i = 0; i < guards->value_count; i++)
        if (ptx_same_field(guards->values[i].field, ptx_loaded_field(load)) &&
            guards->values[i].mask == ptx_low_mask(load->type.bits))
            return (struct number){true, guards->values[i].value};
    return (struct number){0};
}

/* `held` has the value of each source that is a register. */
static struct number compute(const struct counter *counter,
                             const struct ptx_instruction *instruction,
                             const struct number held[MOST_OPERANDS])
{
    if (ptx_loads_argument(counter->code, instruction))
        return read_argument(counter, instruction);
    uint64_t sources[MOST_OPERANDS] = {0};
    for (unsigned i = 1; i < instruction->operand_count; i++) {
        const struct ptx_operand *source = &instruction->operands[i];
        bool is_held = source->kind == PTX_REGISTER && !source->value && held[i].is_known;
        unsigned bits = operand_bits(instruction, i);
        if (source->is_negated || !(is_held || (source->kind == PTX_INTEGER && bits > 1)))
            return (struct number){0};
        sources[i] = (is_held ? held[i].bits : source->value) & ptx_low_mask(bits);
        if (instruction->type.kind == PTX_SIGNED)
            sources[i] = (uint64_t)ptx_signed(sources[i], bits);
    }
    struct number result = {0};
    if (instruction->opcode == PTX_SETP_OP)
        result = compare(instruction, sources[1], sources[2]);
    else if (instruction->opcode == PTX_MUL_OP || instruction->opcode == PTX_MAD_OP)
        result = (struct number){is_wide(instruction) || ptx_has_modifiers(instruction, ".lo"),
                                 sources[1] * sources[2] + sources[3]};
    else if (ptx_has_modifiers(instruction, ""))
        result = compute_plain(instruction, sources[1], sources[2], sources[3]);
    result.bits &= ptx_low_mask(operand_bits(instruction, 0));
    return result;
}

static uint32_t find_block(const struct ptx_flow *flow, uint32_t instruction)
{
    uint32_t index = 0;
    while (flow->blocks[index].end <= instruction)
        index++;
    return index;
}

/* The one definition that a thread has run last when it comes from just above to this place. */
static uint32_t find_latest_definition(const struct counter *counter,
                                       const struct ptx_operand *operand, uint32_t place)
{
    const struct ptx_definitions *definitions = counter->loops->definitions;
    const struct ptx_flow *flow = counter->loops->flow;
    const uint32_t *first = &definitions->instructions[definitions->starts[operand->index]];
    const uint32_t *end = &definitions->instructions[definitions->starts[operand->index + 1]];
    bool is_only = end - first == 1;
    while (end > first && end[-1] >= place)
        end--;
    if (end == first)
        return PTX_NONE;
    for (uint32_t b = find_block(flow, end[-1]) + 1; !is_only && flow->blocks[b].first < place; b++)
        if (flow->blocks[b].is_target)
            return PTX_NONE;
    return end[-1];
}

static struct number value_before(const struct counter *counter, const struct ptx_operand *operand,
                                  uint32_t place, unsigned *steps)
{
    uint32_t index = operand->kind == PTX_REGISTER && ++*steps <= MOST_ENTRY_STEPS
                         ? find_latest_definition(counter, operand, place)
                         : PTX_NONE;
    if (index == PTX_NONE || !is_simple(counter->code, &counter->code->instructions[index]))
        return (struct number){0};
    /* A label is an instruction of its own, so no branch leads straight to this one. */
    const struct ptx_instruction *definition = &counter->code->instructions[index];
    struct number held[MOST_OPERANDS] = {0};
    for (unsigned i = 1; i < definition->operand_count; i++)
        held[i] = value_before(counter, &definition->operands[i], index, steps);
    return compute(counter, definition, held);
}

static void enter(struct counter *counter, const struct ptx_block *block)
{
    memset(counter->registers, 0, counter->code->register_count * sizeof(*counter->registers));
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct ptx_instruction *instruction = &counter->code->instructions[i];
        for (unsigned k = 1;
             is_simple(counter->code, instruction) && k < instruction->operand_count; k++)
            if (instruction->operands[k].kind == PTX_REGISTER)
                counter->registers[instruction->operands[k].index] =
                    value_before(counter, &instruction->operands[k], block->first, &(unsigned){0});
    }
}

static void observe(struct ptx_progression *progression, struct number result, uint32_t iteration,
                    unsigned bits)
{
    if (iteration == 0)
        *progression = (struct ptx_progression){result.is_known, result.bits, 0};
    if (iteration == 1 && bits > 1)
        progression->step = (uint64_t)ptx_signed(result.bits - progression->first, bits);
    uint64_t expected = (progression->first + progression->step * iteration) & ptx_low_mask(bits);
    progression->is_known &= result.is_known && result.bits == expected;
}

static void run_instruction(struct counter *counter, uint32_t index, uint32_t iteration)
{
    const struct ptx_instruction *instruction = &counter->code->instructions[index];
    struct number result = {0};
    if (is_simple(counter->code, instruction)) {
        struct number held[MOST_OPERANDS] = {0};
        for (unsigned i = 1; i < instruction->operand_count; i++)
            if (instruction->operands[i].kind == PTX_REGISTER)
                held[i] = counter->registers[instruction->operands[i].index];
        result = compute(counter, instruction, held);
        observe(&counter->loops->progressions[index], result, iteration,
                operand_bits(instruction, 0));
    }
    for (unsigned i = 0; i < instruction->result_count; i++)
        if (instruction->operands[i].kind == PTX_REGISTER)
            counter->registers[instruction->operands[i].index] = result;
}

/* The number of iterations, or 0 if that is unknown. */
static uint32_t run_loop(struct counter *counter, const struct ptx_block *block)
{
    const struct ptx_operand *condition = ptx_block_condition(counter->loops->flow, block);
    enter(counter, block);
    for (uint32_t count = 1; counter->steps_left >= block->end - block->first; count++) {
        counter->steps_left -= block->end - block->first;
        for (uint32_t i = block->first; i < block->end; i++)
            run_instruction(counter, i, count - 1);
        struct number truth = counter->registers[condition->index];
        if (!truth.is_known)
            return 0;
        if (truth.bits == condition->is_negated ||
            (counter->loops->only_estimates && count == ESTIMATED_ITERATIONS))
            return count;
    }
    return 0;
}

/* Compilers count other loops by themselves. Without progressions, any choice will do. */
static bool has_choice(const struct ptx_code *code, const struct ptx_block *block,
                       const struct ptx_progression *progressions)
{
    for (uint32_t i = block->first; i < block->end; i++)
        if (code->instructions[i].opcode == PTX_SELP_OP &&
            (progressions ? progressions[i].is_known : is_simple(code, &code->instructions[i])))
            return true;
    return false;
}

/* A loop of one basic block, which is entered only from just above. */
static bool is_candidate(const struct ptx_counted_loops *loops, uint32_t index)
{
    const struct ptx_block *block = &loops->flow->blocks[index];
    return block->loop_last == index && block->taken == index && ptx_block_forks(block) &&
           block->sources[0] == index && block->sources[1] == index && !loops->may_part[index] &&
           has_choice(loops->flow->code, block, NULL);
}

int ptx_counted_loops_find(struct ptx_counted_loops *loops, struct arena *arena)
{
    const struct ptx_flow *flow = loops->flow;
    const struct ptx_code *code = flow->code;
    struct counter counter = {.loops = loops, .code = code, .steps_left = MOST_STEPS};
    bool has_any = false;
    for (uint32_t b = 0; flow->has_details && b < flow->exit; b++) {
        const struct ptx_block *block = &flow->blocks[b];
        if (!is_candidate(loops, b))
            continue;
        if (!counter.registers) {
            counter.registers = arena_array(arena, code->register_count, sizeof(struct number));
            loops->iterations = arena_array(arena, flow->block_count, sizeof(uint32_t));
            loops->progressions =
                arena_array(arena, code->instruction_count, sizeof(*loops->progressions));
        }
        if (!counter.registers || !loops->iterations || !loops->progressions)
            return -1;
        uint32_t count = run_loop(&counter, block);
        loops->iterations[b] = has_choice(code, block, loops->progressions) ? count : 0;
        has_any |= loops->iterations[b] > 0;
        for (uint32_t i = block->first; !loops->iterations[b] && i < block->end; i++)
            loops->progressions[i].is_known = false;
    }
    if (!has_any) {
        loops->iterations = NULL;
        loops->progressions = NULL;
    }
    return 0;
}
