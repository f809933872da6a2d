#include "preload/ptx/analysis/lockstep.h"

#include "policy/base/chars.h"

#include <string.h>

#define MOST_PASSES 48

static struct ptx_frame frame_of(const struct ptx_lockstep *lockstep, unsigned bits)
{
    return (struct ptx_frame){{lockstep->copies[0], lockstep->copies[1]}, bits};
}

static struct ptx_value varying(const struct ptx_lockstep *lockstep)
{
    return ptx_value_varying(frame_of(lockstep, 64));
}

static struct ptx_value symbol_value(const struct ptx_lockstep *lockstep, uint32_t index)
{
    const struct ptx_symbol *symbol = &lockstep->flow->code->symbols[index];
    unsigned alignment = symbol->alignment;
    /* Each copy has a local array of its own. */
    if (symbol->kind == PTX_LOCAL_ARRAY)
        return varying(lockstep);
    bool is_shared = ptx_symbol_space(symbol) == PTX_SHARED;
    if (is_shared && alignment < lockstep->shared_alignment)
        alignment = lockstep->shared_alignment;
    struct ptx_value start = ptx_value_uniform((unsigned)__builtin_ctz(alignment), 0);
    if (is_shared && lockstep->packs_blocks)
        start.has_step[0] = ptx_value_is_uniform_along(&lockstep->specials[PTX_CTAID][0], 0);
    return start;
}

static struct ptx_value special_value(const struct ptx_lockstep *lockstep,
                                      const struct ptx_operand *operand)
{
    if (operand->index <= PTX_NCTAID)
        return lockstep->specials[operand->index][operand->value];
    if (operand->index == PTX_LANEID)
        return lockstep->lane;
    return operand->index == PTX_HARDWARE_REGISTER
               ? varying(lockstep)
               : ptx_value_from_both(lockstep->lane, lockstep->lane);
}

struct ptx_value ptx_lockstep_value(const struct ptx_lockstep *lockstep,
                                    const struct ptx_operand *operand, unsigned bits)
{
    struct ptx_value value;
    unsigned own_bits = 64;
    switch (operand->kind) {
    case PTX_INTEGER:
        return ptx_value_constant(bits == 1 ? operand->value != 0 : operand->value, bits);
    case PTX_SPECIAL:
        return ptx_value_resize(special_value(lockstep, operand), frame_of(lockstep, 32), bits,
                                false);
    case PTX_SYMBOL:
        value = symbol_value(lockstep, operand->index);
        break;
    case PTX_REGISTER:
        value = lockstep->registers[operand->index];
        own_bits = lockstep->flow->code->registers[operand->index].bits;
        break;
    default:
        return ptx_value_uniform(0, 0);
    }
    if (operand->is_negated)
        return ptx_value_from_both(value, value);
    struct ptx_frame frame = frame_of(lockstep, own_bits);
    if (operand->value)
        value = ptx_value_add(value, ptx_value_constant(operand->value, own_bits), frame);
    return ptx_value_resize(value, frame, bits, false);
}

static struct ptx_value whole_value(const struct ptx_lockstep *lockstep,
                                    const struct ptx_operand *operand)
{
    const struct ptx_type *registers = lockstep->flow->code->registers;
    return ptx_lockstep_value(lockstep, operand,
                              operand->kind == PTX_REGISTER ? registers[operand->index].bits : 32);
}

/* Copies that compute from equal sources get equal results. So do those that load from one
 * address, since nothing orders a plain load with another thread's store. */
static struct ptx_value derive_any(const struct ptx_lockstep *lockstep,
                                   const struct ptx_instruction *instruction)
{
    bool is_load = instruction->opcode == PTX_LD_OP && ptx_is_plain_access(instruction);
    bool only_reads_lane = instruction->opcode == PTX_MOV_OP && instruction->effects == PTX_WARP;
    if ((instruction->effects && !is_load && !only_reads_lane) || ptx_reads_carry(instruction) ||
        ptx_writes_carry(instruction))
        return varying(lockstep);
    struct ptx_value result = ptx_value_uniform(0, 0);
    for (unsigned i = instruction->result_count; i < instruction->operand_count; i++)
        result = ptx_value_from_both(result, whole_value(lockstep, &instruction->operands[i]));
    return result;
}

static struct ptx_value argument_value(const struct ptx_lockstep *lockstep,
                                       const struct ptx_instruction *load)
{
    for (size_t i = 0; i < lockstep->guards->value_count; i++) {
        const struct value_guard *guard = &lockstep->guards->values[i];
        unsigned bits = (unsigned)__builtin_popcountll(guard->mask);
        if (ptx_same_field(guard->field, ptx_loaded_field(load)))
            return bits >= load->type.bits ? ptx_value_constant(guard->value, bits)
                                           : ptx_value_uniform(bits, guard->value);
    }
    return ptx_value_uniform(0, 0);
}

static struct ptx_value negate(struct ptx_value value, struct ptx_frame frame)
{
    return ptx_value_multiply(value, ptx_value_constant(UINT64_MAX, frame.bits), frame);
}

static struct ptx_value derive_product(const struct ptx_lockstep *lockstep,
                                       const struct ptx_instruction *instruction, unsigned bits)
{
    struct ptx_frame narrow = frame_of(lockstep, instruction->type.bits);
    struct ptx_frame frame = frame_of(lockstep, bits);
    struct ptx_value factors[2];
    for (int i = 0; i < 2; i++)
        factors[i] = ptx_value_resize(
            ptx_lockstep_value(lockstep, &instruction->operands[1 + i], narrow.bits), narrow, bits,
            instruction->type.kind == PTX_SIGNED);
    struct ptx_value product = ptx_value_multiply(factors[0], factors[1], frame);
    if (instruction->opcode == PTX_MUL_OP)
        return product;
    return ptx_value_add(product, ptx_lockstep_value(lockstep, &instruction->operands[3], bits),
                         frame);
}

static struct ptx_value derive_shift(const struct ptx_lockstep *lockstep,
                                     const struct ptx_instruction *instruction, struct ptx_value a)
{
    struct ptx_frame frame = frame_of(lockstep, instruction->type.bits);
    struct ptx_value count = ptx_lockstep_value(lockstep, &instruction->operands[2], 32);
    if (!ptx_value_is_constant(&count) || count.residue >= frame.bits)
        return ptx_value_from_both(a, count);
    if (instruction->opcode == PTX_SHL_OP)
        return ptx_value_multiply(a, ptx_value_constant(UINT64_C(1) << count.residue, frame.bits),
                                  frame);
    return ptx_value_shift_right(a, (unsigned)count.residue, instruction->type.kind == PTX_SIGNED,
                                 frame);
}

static struct ptx_value derive_choice(const struct ptx_lockstep *lockstep,
                                      const struct ptx_operand *condition, struct ptx_value chosen,
                                      struct ptx_frame frame)
{
    struct ptx_value truth = ptx_lockstep_value(lockstep, condition, 1);
    for (int d = 0; d < 2; d++)
        if (!ptx_value_is_uniform_along(&truth, d))
            chosen = ptx_value_without_step(chosen, d, frame);
    return chosen;
}

/* For instructions on integers that have no modifiers. The result has the first type's width. */
static struct ptx_value derive_plain(const struct ptx_lockstep *lockstep,
                                     const struct ptx_instruction *instruction)
{
    struct ptx_frame frame = frame_of(lockstep, instruction->type.bits);
    struct ptx_value a = ptx_lockstep_value(lockstep, &instruction->operands[1], frame.bits);
    struct ptx_value b = ptx_lockstep_value(lockstep, &instruction->operands[2], frame.bits);
    bool is_signed = instruction->type.kind == PTX_SIGNED;
    bool divides_plainly = !is_signed || (ptx_value_is_natural(&a) && ptx_value_is_natural(&b));
    switch (instruction->opcode) {
    case PTX_MOV_OP:
    case PTX_CVT_OP:
        return ptx_value_resize(a, frame, instruction->first_type.bits, is_signed);
    case PTX_ADD_OP:
        return ptx_value_add(a, b, frame);
    case PTX_SUB_OP:
        return ptx_value_add(a, negate(b, frame), frame);
    case PTX_NEG_OP:
        return negate(a, frame);
    case PTX_NOT_OP:
        return ptx_value_add(negate(a, frame), ptx_value_constant(UINT64_MAX, frame.bits), frame);
    case PTX_AND_OP:
        return ptx_value_and(a, b, frame);
    case PTX_OR_OP:
        return ptx_value_or(a, b, frame);
    case PTX_SHL_OP:
    case PTX_SHR_OP:
        return derive_shift(lockstep, instruction, a);
    case PTX_DIV_OP:
        return divides_plainly ? ptx_value_divide(a, b, frame) : ptx_value_from_both(a, b);
    case PTX_REM_OP:
        return divides_plainly ? ptx_value_remainder(a, b, frame) : ptx_value_from_both(a, b);
    case PTX_SELP_OP:
        return derive_choice(lockstep, &instruction->operands[3], ptx_value_either(a, b, frame),
                             frame);
    default:
        return derive_any(lockstep, instruction);
    }
}

static struct ptx_value derive_comparison(const struct ptx_lockstep *lockstep,
                                          const struct ptx_instruction *setp)
{
    static const char *const orders[] = {".lt", ".ge", ".lo", ".hs", ".gt",
                                         ".le", ".hi", ".ls", NULL};
    int order = chars_index(setp->modifiers, strlen(setp->modifiers), orders);
    if (order < 0)
        return derive_any(lockstep, setp);
    bool is_reversed = order >= 4;
    return ptx_value_less(
        ptx_lockstep_value(lockstep, &setp->operands[1 + is_reversed], setp->type.bits),
        ptx_lockstep_value(lockstep, &setp->operands[2 - is_reversed], setp->type.bits),
        setp->type.kind == PTX_SIGNED, frame_of(lockstep, setp->type.bits));
}

/* Sets `bits` to the width of what it gives, or leaves it where any width will do. */
static struct ptx_value derive(const struct ptx_lockstep *lockstep, uint32_t index, unsigned *bits)
{
    const struct ptx_code *code = lockstep->flow->code;
    const struct ptx_instruction *instruction = &code->instructions[index];
    unsigned dimension = lockstep->indices->global_dimensions[index];
    if (!ptx_is_integer_form(instruction, instruction->modifiers) ||
        instruction->operand_count != ptx_opcodes[instruction->opcode].least_operands)
        return derive_any(lockstep, instruction);
    if (instruction->opcode == PTX_SETP_OP)
        return derive_comparison(lockstep, instruction);
    bool is_wide = ptx_has_modifiers(instruction, ".wide") && instruction->type.bits < 64;
    *bits = instruction->first_type.bits << is_wide;
    if (dimension)
        return lockstep->global_indices[dimension - 1];
    if (ptx_loads_argument(code, instruction))
        return argument_value(lockstep, instruction);
    if (instruction->opcode == PTX_CVTA_OP && instruction->space <= PTX_SHARED) {
        /* A window starts at a large power of two, so only low bits carry over. */
        struct ptx_value address = ptx_lockstep_value(lockstep, &instruction->operands[1], *bits);
        struct ptx_value window = ptx_value_uniform(8, 0);
        return ptx_value_add(address, window, frame_of(lockstep, *bits));
    }
    if ((instruction->opcode == PTX_MUL_OP || instruction->opcode == PTX_MAD_OP) &&
        (is_wide || ptx_has_modifiers(instruction, ".lo")))
        return derive_product(lockstep, instruction, *bits);
    return ptx_has_modifiers(instruction, "") ? derive_plain(lockstep, instruction)
                                              : derive_any(lockstep, instruction);
}

static bool has_unseen_source(const struct ptx_lockstep *lockstep,
                              const struct ptx_instruction *instruction)
{
    for (unsigned i = instruction->result_count; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_REGISTER &&
            !lockstep->is_seen[instruction->operands[i].index])
            return true;
    return instruction->guard.kind && !lockstep->is_seen[instruction->guard.index];
}

static bool update_register(struct ptx_lockstep *lockstep,
                            const struct ptx_instruction *instruction, uint32_t index,
                            struct ptx_value value, unsigned bits)
{
    struct ptx_frame frame = frame_of(lockstep, lockstep->flow->code->registers[index].bits);
    if (bits)
        value = ptx_value_resize(value, frame_of(lockstep, bits), frame.bits,
                                 instruction->first_type.kind == PTX_SIGNED);
    if (lockstep->is_seen[index]) {
        const struct ptx_value *known = &lockstep->registers[index];
        value = ptx_value_either(*known, value, frame);
        /* A range that grows around a loop would do so for as long as the loop can run. */
        if (lockstep->is_repeating && (value.least != known->least || value.most != known->most))
            value = ptx_value_without_range(value);
    }
    if (instruction->guard.kind)
        value = derive_choice(lockstep, &instruction->guard, value, frame);
    for (int d = 0; d < 2 && lockstep->is_parted[index]; d++)
        value = ptx_value_without_step(value, d, frame);
    bool has_changed =
        !lockstep->is_seen[index] || !ptx_value_equals(&value, &lockstep->registers[index]);
    lockstep->registers[index] = value;
    lockstep->is_seen[index] = true;
    return has_changed;
}

static bool update_all(struct ptx_lockstep *lockstep)
{
    const struct ptx_code *code = lockstep->flow->code;
    bool has_changed = false;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        if (!instruction->result_count || has_unseen_source(lockstep, instruction))
            continue;
        unsigned bits = 0;
        struct ptx_value value = derive(lockstep, i, &bits);
        for (unsigned k = 0; k < instruction->result_count; k++)
            if (instruction->operands[k].kind == PTX_REGISTER)
                has_changed |= update_register(lockstep, instruction,
                                               instruction->operands[k].index, value, bits);
    }
    return has_changed;
}

/* A register that nothing has defined holds the zero that each copy starts with. */
static bool settle_unseen(struct ptx_lockstep *lockstep)
{
    bool has_changed = false;
    for (uint32_t i = 0; i < lockstep->flow->code->register_count; i++) {
        if (!lockstep->is_seen[i])
            lockstep->registers[i] = ptx_value_uniform(0, 0);
        has_changed |= !lockstep->is_seen[i];
        lockstep->is_seen[i] = true;
    }
    return has_changed;
}

/* Copies that part may define a register in different ways, or different numbers of times. */
static void mark_parted(struct ptx_lockstep *lockstep, uint32_t fork)
{
    const struct ptx_flow *flow = lockstep->flow;
    const uint64_t *live = flow->blocks[flow->blocks[fork].rejoin].live;
    ptx_flow_region(flow, fork, lockstep->region);
    for (uint32_t b = 0; b < flow->block_count; b++) {
        for (uint32_t i = flow->blocks[b].first; lockstep->region[b] && i < flow->blocks[b].end;
             i++) {
            const struct ptx_instruction *instruction = &flow->code->instructions[i];
            for (unsigned k = 0; k < instruction->result_count; k++) {
                const struct ptx_operand *result = &instruction->operands[k];
                if (result->kind == PTX_REGISTER && ptx_set_has(live, result->index))
                    lockstep->is_parted[result->index] = true;
            }
        }
    }
}

static bool find_partings(struct ptx_lockstep *lockstep)
{
    const struct ptx_flow *flow = lockstep->flow;
    bool has_changed = false;
    for (uint32_t b = 0; b < flow->block_count; b++) {
        const struct ptx_block *block = &flow->blocks[b];
        if (!block->is_reachable || !ptx_block_forks(block) || lockstep->may_part[b] ||
            ptx_value_is_uniform(&lockstep->registers[ptx_block_condition(flow, block)->index]))
            continue;
        lockstep->may_part[b] = has_changed = true;
        mark_parted(lockstep, b);
    }
    return has_changed;
}

int ptx_lockstep_allocate(struct ptx_lockstep *lockstep, struct arena *arena)
{
    uint32_t registers = lockstep->flow->code->register_count, blocks = lockstep->flow->block_count;
    lockstep->registers = arena_array(arena, registers, sizeof(*lockstep->registers));
    lockstep->is_seen = arena_array(arena, registers, sizeof(bool));
    lockstep->is_parted = arena_array(arena, registers, sizeof(bool));
    lockstep->may_part = arena_array(arena, blocks, sizeof(bool));
    lockstep->region = arena_array(arena, blocks, sizeof(bool));
    return lockstep->registers && lockstep->is_seen && lockstep->is_parted && lockstep->may_part &&
                   lockstep->region
               ? 0
               : -1;
}

void ptx_lockstep_run(struct ptx_lockstep *lockstep)
{
    const struct ptx_code *code = lockstep->flow->code;
    memset(lockstep->is_seen, 0, code->register_count);
    memset(lockstep->is_parted, 0, code->register_count);
    memset(lockstep->may_part, 0, lockstep->flow->block_count);
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        lockstep->is_repeating = pass > 0;
        if (!update_all(lockstep) && !settle_unseen(lockstep) && !find_partings(lockstep))
            return;
    }
    for (uint32_t i = 0; i < code->register_count; i++)
        lockstep->registers[i] = varying(lockstep);
    find_partings(lockstep);
}
