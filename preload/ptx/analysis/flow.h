/* Basic blocks, innermost loops, and where the two ways from a branch meet again. A "block" in the
 * analyses is a basic block only where it is a struct ptx_block. */
#ifndef KTUNE_PTX_ANALYSIS_FLOW_H
#define KTUNE_PTX_ANALYSIS_FLOW_H

#include "preload/ptx/code.h"

struct ptx_block {
    uint32_t first; /* Instruction. */
    uint32_t end;
    uint32_t taken; /* Where its last instruction branches to, or PTX_NONE. */
    uint32_t next;  /* Where it goes on otherwise, or PTX_NONE. */
    bool is_reachable;
    bool is_target;
    uint32_t sources[2]; /* The first and the last block that branch to it, if it is a target. */
    bool stops;          /* It ends with a trap. */
    uint32_t loop_last;  /* The last block of the innermost loop that starts here, or PTX_NONE. */
    /* These are known only where the flow has details. */
    uint32_t rejoin;       /* The first block that every way from here to the exit passes. */
    bool encloses_barrier; /* One lies in its region. */
    uint64_t *live;        /* The registers whose values at its start may be read. */
};

struct ptx_flow {
    const struct ptx_code *code;
    struct ptx_block *blocks;
    uint32_t block_count;
    uint32_t exit; /* The last block. It is empty, and stands for all that do nothing but end. */
    bool has_details;
};

int ptx_flow_find(const struct ptx_code *code, struct arena *arena, struct ptx_flow *flow);

static inline bool ptx_block_forks(const struct ptx_block *block)
{
    return block->taken != PTX_NONE && block->next != PTX_NONE;
}

static inline const struct ptx_operand *ptx_block_condition(const struct ptx_flow *flow,
                                                            const struct ptx_block *block)
{
    return &flow->code->instructions[block->end - 1].guard;
}

static inline bool ptx_set_has(const uint64_t *set, uint32_t member)
{
    return set[member / 64] >> member % 64 & 1;
}

/* Marks the region of a block that forks: all that can run after it and before its rejoin. */
void ptx_flow_region(const struct ptx_flow *flow, uint32_t fork, bool *is_inside);

#endif
