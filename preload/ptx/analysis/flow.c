#include "preload/ptx/analysis/flow.h"

#include <string.h>

#define MOST_DETAILED_BLOCKS 512
#define MOST_DETAILED_INSTRUCTIONS 6000
#define MOST_DETAILED_REGISTERS 8192
#define MOST_PASSES 64
#define BLOCK_WORDS (MOST_DETAILED_BLOCKS / 64)

static void set_add(uint64_t *set, uint32_t member)
{
    set[member / 64] |= UINT64_C(1) << member % 64;
}

static bool always_stops(const struct ptx_instruction *instruction)
{
    return instruction->effects & PTX_STOPS && !instruction->guard.kind;
}

/* Gives each instruction that starts a block that block's number, plus one. */
static uint32_t number_blocks(const struct ptx_code *code, uint32_t *numbers)
{
    numbers[0] = numbers[code->instruction_count - 1] = 1;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        if (instruction->opcode == PTX_BRA_OP)
            numbers[instruction->operands[0].index] = 1;
        if (instruction->opcode == PTX_BRA_OP || always_stops(instruction))
            numbers[i + 1] = 1;
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < code->instruction_count; i++)
        if (numbers[i])
            numbers[i] = ++count;
    return count;
}

static bool is_empty(const struct ptx_code *code, const struct ptx_block *block)
{
    for (uint32_t i = block->first; i < block->end; i++)
        if (code->instructions[i].opcode != PTX_LABEL_OP &&
            code->instructions[i].opcode != PTX_BRA_OP)
            return false;
    return true;
}

/* It works backward, so that it knows of later blocks whether they do nothing but end. */
static void link_blocks(struct ptx_flow *flow, const uint32_t *numbers, bool *only_ends)
{
    const struct ptx_code *code = flow->code;
    uint32_t end = code->instruction_count;
    for (uint32_t i = end; i-- > 0;) {
        if (!numbers[i])
            continue;
        uint32_t index = numbers[i] - 1;
        const struct ptx_instruction *last = &code->instructions[end - 1];
        bool branches = last->opcode == PTX_BRA_OP;
        bool goes_on =
            index != flow->exit && !always_stops(last) && (!branches || last->guard.kind);
        uint32_t taken = branches ? numbers[last->operands[0].index] - 1 : PTX_NONE;
        struct ptx_block *block = &flow->blocks[index];
        *block = (struct ptx_block){
            .first = i,
            .end = end,
            .taken = branches && only_ends[taken] ? flow->exit : taken,
            .next = !goes_on               ? PTX_NONE
                    : only_ends[index + 1] ? flow->exit
                                           : index + 1,
            .stops = always_stops(last),
            .loop_last = PTX_NONE,
        };
        only_ends[index] =
            is_empty(code, block) && block->taken >= flow->exit && block->next >= flow->exit;
        end = i;
    }
}

static void mark_from(const struct ptx_flow *flow, uint32_t start, uint32_t stop, bool *is_marked,
                      uint32_t *pending)
{
    uint32_t count = 0;
    pending[count++] = start;
    while (count) {
        const struct ptx_block *block = &flow->blocks[pending[--count]];
        uint32_t successors[] = {block->taken, block->next};
        for (int i = 0; i < 2; i++) {
            if (successors[i] >= flow->exit || successors[i] == stop || is_marked[successors[i]])
                continue;
            is_marked[successors[i]] = true;
            pending[count++] = successors[i];
        }
    }
}

void ptx_flow_region(const struct ptx_flow *flow, uint32_t fork, bool *is_inside)
{
    uint32_t pending[MOST_DETAILED_BLOCKS + 1];
    memset(is_inside, 0, flow->block_count);
    mark_from(flow, fork, flow->blocks[fork].rejoin, is_inside, pending);
}

/* A loop here is a run of blocks whose only backward branches go to its first. */
static void find_loops(struct ptx_flow *flow)
{
    uint32_t latest = PTX_NONE, latest_first = PTX_NONE;
    for (uint32_t i = 0; i < flow->exit; i++) {
        uint32_t first = flow->blocks[i].taken;
        if (!flow->blocks[i].is_reachable || first == PTX_NONE)
            continue;
        struct ptx_block *target = &flow->blocks[first];
        target->sources[0] = target->is_target ? target->sources[0] : i;
        target->sources[1] = i;
        target->is_target = true;
        if (first > i)
            continue;
        bool extends = first == latest_first && flow->blocks[first].loop_last == latest;
        if (latest == PTX_NONE || latest < first || extends)
            flow->blocks[first].loop_last = i;
        latest = i;
        latest_first = first;
    }
}

static unsigned count_members(const uint64_t *set)
{
    unsigned count = 0;
    for (int i = 0; i < BLOCK_WORDS; i++)
        count += (unsigned)__builtin_popcountll(set[i]);
    return count;
}

/* A block from which the exit cannot be reached keeps the full set. So a way that ends in a trap
 * does not keep the other ways from meeting. */
static bool find_post_dominators(const struct ptx_flow *flow, uint64_t (*sets)[BLOCK_WORDS])
{
    memset(sets, 0xff, flow->exit * sizeof(*sets));
    set_add(sets[flow->exit], flow->exit);
    bool has_changed = true;
    for (int pass = 0; has_changed && pass < MOST_PASSES; pass++) {
        has_changed = false;
        for (uint32_t i = flow->exit; i-- > 0;) {
            const struct ptx_block *block = &flow->blocks[i];
            uint64_t set[BLOCK_WORDS];
            for (int k = 0; k < BLOCK_WORDS; k++)
                set[k] = (block->taken == PTX_NONE ? UINT64_MAX : sets[block->taken][k]) &
                         (block->next == PTX_NONE ? UINT64_MAX : sets[block->next][k]);
            set_add(set, i);
            has_changed |= memcmp(set, sets[i], sizeof(set)) != 0;
            memcpy(sets[i], set, sizeof(set));
        }
    }
    return !has_changed;
}

static void choose_rejoins(struct ptx_flow *flow, uint64_t (*sets)[BLOCK_WORDS])
{
    for (uint32_t i = 0; i < flow->block_count; i++) {
        unsigned count = count_members(sets[i]);
        flow->blocks[i].rejoin = flow->exit;
        for (uint32_t k = 0; k < flow->exit && count < MOST_DETAILED_BLOCKS; k++)
            if (ptx_set_has(sets[i], k) && count_members(sets[k]) == count - 1)
                flow->blocks[i].rejoin = k;
    }
}

static void step_back(const struct ptx_instruction *instruction, uint64_t *live)
{
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const struct ptx_operand *operand = &instruction->operands[i];
        if (operand->kind == PTX_REGISTER && i >= instruction->result_count)
            set_add(live, operand->index);
        else if (operand->kind == PTX_REGISTER && !instruction->guard.kind)
            live[operand->index / 64] &= ~(UINT64_C(1) << operand->index % 64);
    }
    if (instruction->guard.kind)
        set_add(live, instruction->guard.index);
}

static bool find_live(struct ptx_flow *flow, size_t words)
{
    bool has_changed = true;
    for (int pass = 0; has_changed && pass < MOST_PASSES; pass++) {
        has_changed = false;
        for (uint32_t i = flow->exit; i-- > 0;) {
            struct ptx_block *block = &flow->blocks[i];
            uint64_t live[MOST_DETAILED_REGISTERS / 64 + 1];
            for (size_t k = 0; k < words; k++)
                live[k] = (block->taken == PTX_NONE ? 0 : flow->blocks[block->taken].live[k]) |
                          (block->next == PTX_NONE ? 0 : flow->blocks[block->next].live[k]);
            for (uint32_t k = block->end; k-- > block->first;)
                step_back(&flow->code->instructions[k], live);
            has_changed |= memcmp(live, block->live, words * sizeof(*live)) != 0;
            memcpy(block->live, live, words * sizeof(*live));
        }
    }
    return !has_changed;
}

static void find_enclosed_barriers(struct ptx_flow *flow)
{
    bool has_barrier[MOST_DETAILED_BLOCKS] = {0}, region[MOST_DETAILED_BLOCKS];
    for (uint32_t b = 0; b < flow->block_count; b++)
        for (uint32_t i = flow->blocks[b].first; i < flow->blocks[b].end; i++)
            has_barrier[b] |= (flow->code->instructions[i].effects & PTX_BARRIER) != 0;
    for (uint32_t fork = 0; fork < flow->block_count; fork++) {
        ptx_flow_region(flow, fork, region);
        for (uint32_t b = 0; b < flow->block_count; b++)
            flow->blocks[fork].encloses_barrier |= region[b] && has_barrier[b];
    }
}

static int find_details(struct ptx_flow *flow, struct arena *arena)
{
    const struct ptx_code *code = flow->code;
    if (flow->block_count >= MOST_DETAILED_BLOCKS - 1 ||
        code->instruction_count > MOST_DETAILED_INSTRUCTIONS ||
        code->register_count > MOST_DETAILED_REGISTERS)
        return 0;
    size_t words = code->register_count / 64 + 1;
    uint64_t(*sets)[BLOCK_WORDS] = arena_array(arena, flow->block_count, sizeof(*sets));
    uint64_t *live = arena_array(arena, flow->block_count * words, sizeof(*live));
    if (!sets || !live)
        return -1;
    for (uint32_t i = 0; i < flow->block_count; i++)
        flow->blocks[i].live = live + i * words;
    flow->has_details = find_post_dominators(flow, sets) && find_live(flow, words);
    choose_rejoins(flow, sets);
    find_enclosed_barriers(flow);
    return 0;
}

int ptx_flow_find(const struct ptx_code *code, struct arena *arena, struct ptx_flow *flow)
{
    uint32_t *numbers = arena_array(arena, code->instruction_count + 1, sizeof(*numbers));
    if (!numbers)
        return -1;
    uint32_t count = number_blocks(code, numbers);
    *flow = (struct ptx_flow){
        .code = code,
        .blocks = arena_array(arena, count, sizeof(*flow->blocks)),
        .block_count = count,
        .exit = count - 1,
    };
    bool *marks = arena_array(arena, count, sizeof(*marks));
    if (!flow->blocks || !marks)
        return -1;
    link_blocks(flow, numbers, marks);
    memset(marks, 0, count);
    marks[0] = true;
    mark_from(flow, 0, PTX_NONE, marks, numbers);
    for (uint32_t i = 0; i < flow->exit; i++)
        flow->blocks[i].is_reachable = marks[i];
    find_loops(flow);
    return find_details(flow, arena);
}
