#include "preload/ptx/analysis/unsynchronised.h"

#define MOST_PASSES 32

uint64_t ptx_shared_arrays_of(const struct ptx_origins *origins,
                              const struct ptx_instruction *access)
{
    if (!ptx_is_plain_access(access))
        return 0;
    uint32_t root = ptx_root_of(origins, access, ptx_address_of(access));
    if (root == PTX_NONE)
        return access->space == PTX_SHARED || access->space == PTX_GENERIC ? UINT64_MAX : 0;
    if (ptx_root_space(origins->code, root) != PTX_SHARED)
        return 0;
    /* All dynamic arrays are the same memory. */
    return origins->code->symbols[root].kind == PTX_DYNAMIC_SHARED ? 1 : UINT64_C(2) << root % 63;
}

static bool is_thread_index(const struct ptx_definitions *definitions,
                            const struct ptx_operand *operand)
{
    const struct ptx_instruction *copy = ptx_only_definition(definitions, operand);
    return copy && ptx_is_copy(copy) && copy->operands[1].kind == PTX_SPECIAL &&
           copy->operands[1].index == PTX_TID && copy->operands[1].value == 0;
}

/* Whether only threads whose threadIdx.x is 0 get into the basic block. */
static bool is_for_first_thread(const struct ptx_flow *flow,
                                const struct ptx_definitions *definitions, uint32_t index)
{
    const struct ptx_block *block = &flow->blocks[index];
    bool is_fallen_into = index && block[-1].next == index;
    if (block->is_target == is_fallen_into ||
        (block->is_target && block->sources[0] != block->sources[1]))
        return false;
    const struct ptx_block *fork = is_fallen_into ? block - 1 : &flow->blocks[block->sources[0]];
    if (!ptx_block_forks(fork))
        return false;
    const struct ptx_operand *condition = ptx_block_condition(flow, fork);
    const struct ptx_instruction *test = ptx_only_definition(definitions, condition);
    return test && test->opcode == PTX_SETP_OP &&
           ptx_is_integer_form(test, condition->is_negated == is_fallen_into ? ".eq" : ".ne") &&
           is_thread_index(definitions, &test->operands[1]) &&
           test->operands[2].kind == PTX_INTEGER && test->operands[2].value == 0;
}

/* A reduction with barriers ends as its first thread loads the first element, which is its own. */
static bool loads_first_element(const struct ptx_instruction *load)
{
    const struct ptx_operand *address = ptx_address_of(load);
    return address && address->kind == PTX_SYMBOL && !address->value && load->result_count == 1;
}

/* Takes and gives the arrays that have been stored to since the last barrier. */
static uint64_t pass_block(const struct ptx_origins *origins, const struct ptx_block *block,
                           bool is_first_thread, uint64_t stored, uint64_t *arrays)
{
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct ptx_instruction *instruction = &origins->code->instructions[i];
        if (instruction->effects & PTX_BARRIER || instruction->opcode == PTX_BAR_WARP_OP)
            stored = instruction->guard.kind ? stored : 0;
        else if (instruction->opcode == PTX_ST_OP)
            stored |= ptx_shared_arrays_of(origins, instruction);
        else if (!is_first_thread || !loads_first_element(instruction))
            *arrays |= stored & ptx_shared_arrays_of(origins, instruction);
    }
    return stored;
}

static bool hand_on(uint64_t *stored_before, uint32_t block, uint64_t stored)
{
    if (block == PTX_NONE || !(stored & ~stored_before[block]))
        return false;
    stored_before[block] |= stored;
    return true;
}

int ptx_unsynchronised_find(const struct ptx_flow *flow, const struct ptx_definitions *definitions,
                            const struct ptx_origins *origins, struct arena *arena,
                            uint64_t *arrays)
{
    uint64_t *stored_before = arena_array(arena, flow->block_count, sizeof *stored_before);
    if (!stored_before)
        return -1;
    bool has_changed = true;
    for (int pass = 0; has_changed && pass < MOST_PASSES; pass++) {
        has_changed = false;
        for (uint32_t i = 0; i < flow->block_count; i++) {
            const struct ptx_block *block = &flow->blocks[i];
            uint64_t stored = pass_block(origins, block, is_for_first_thread(flow, definitions, i),
                                         stored_before[i], arrays);
            has_changed |= hand_on(stored_before, block->taken, stored);
            has_changed |= hand_on(stored_before, block->next, stored);
        }
    }
    if (has_changed)
        *arrays = UINT64_MAX;
    return 0;
}
