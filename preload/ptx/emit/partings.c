#include "preload/ptx/emit/partings.h"

#include "preload/ptx/emit/geometry.h"

#define MOST_MERGED_LENGTH 16000
#define MOST_PREDICATED_LENGTH 12

/* What some basic blocks hold. */
struct contents {
    unsigned effects; /* Of the opcodes alone, and without accesses of local memory. */
    bool reaches_global;
    bool has_loop;
    size_t length;
};

static struct contents block_contents(const struct ptx_variant *variant, uint32_t index)
{
    const struct ptx_code *code = &variant->kernel->code;
    const struct ptx_block *block = &variant->kernel->flow.blocks[index];
    struct contents contents = {.has_loop = block->taken <= index,
                                .length = block->end - block->first};
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        const struct ptx_operand *address = ptx_address_of(instruction);
        uint32_t root = address ? ptx_root_of(&variant->origins, instruction, address) : PTX_NONE;
        if (ptx_root_space(code, root) != PTX_LOCAL)
            contents.effects |= ptx_opcodes[instruction->opcode].effects;
        contents.reaches_global |=
            address && root >= code->symbol_count && instruction->space <= PTX_GLOBAL;
    }
    return contents;
}

struct chooser {
    struct ptx_variant *variant;
    const struct ptx_flow *flow;
    struct contents *blocks;
    bool *has_written; /* By the end of a block, on some way to it. */
    bool *region;
    bool exchanges_apart; /* Copies that have parted exchange with their warps. */
};

static struct contents region_contents(struct chooser *chooser, uint32_t fork)
{
    struct contents sum = {0};
    ptx_flow_region(chooser->flow, fork, chooser->region);
    for (uint32_t i = 0; i < chooser->flow->block_count; i++) {
        if (!chooser->region[i])
            continue;
        sum.effects |= chooser->blocks[i].effects;
        sum.reaches_global |= chooser->blocks[i].reaches_global;
        sum.has_loop |= chooser->blocks[i].has_loop;
        sum.length += chooser->blocks[i].length;
    }
    return sum;
}

static void mark_written(struct chooser *chooser, uint32_t index)
{
    if (index == PTX_NONE || chooser->has_written[index])
        return;
    chooser->has_written[index] = true;
    mark_written(chooser, chooser->flow->blocks[index].taken);
    mark_written(chooser, chooser->flow->blocks[index].next);
}

/* The region must be that of this fork. */
static enum ptx_parting choose_parting(const struct chooser *chooser, uint32_t fork,
                                       struct contents region)
{
    bool is_independent = !chooser->variant->kernel->facts.obstacles[TRANSFORM_RESHAPE];
    if (is_independent && !chooser->has_written[fork] && !chooser->region[fork] &&
        chooser->flow->blocks[fork].rejoin == chooser->flow->exit)
        return PTX_RESTART;
    /* The assembler predicates a short load. It can then move up, which it cannot across a check.
     */
    if (region.length <= MOST_PREDICATED_LENGTH && !region.has_loop &&
        !(region.effects & PTX_WRITES))
        return PTX_APART;
    bool gains = region.reaches_global || (region.has_loop && chooser->region[fork]);
    return gains ? PTX_CHECKED : PTX_APART;
}

/* Follows the ways that copies can take together. */
static int follow(struct chooser *chooser, uint32_t index, struct error *error)
{
    struct ptx_variant *variant = chooser->variant;
    if (index >= chooser->flow->exit || variant->runs_in_lockstep[index])
        return 0;
    const struct ptx_block *block = &chooser->flow->blocks[index];
    variant->runs_in_lockstep[index] = true;
    variant->length += chooser->blocks[index].length * variant->copy_count;
    if (variant->lockstep.may_part[index]) {
        struct contents region = region_contents(chooser, index);
        /* One copy would wait there for the next, which starts only when it has finished. */
        if (block->encloses_barrier)
            return error_set(error, "merged threads could take different ways around a barrier");
        chooser->exchanges_apart |= (region.effects & PTX_WARP) != 0;
        variant->partings[index] = (uint8_t)choose_parting(chooser, index, region);
        if (variant->partings[index] == PTX_RESTART)
            variant->restarts = true;
        else
            variant->length += region.length * variant->copy_count;
    }
    if (variant->partings[index] == PTX_APART)
        return follow(chooser, block->rejoin, error);
    return follow(chooser, block->taken, error) < 0 ? -1 : follow(chooser, block->next, error);
}

/* Lanes that went different ways could be in the exchanges of different copies at once. */
static int check_warps_agree(struct chooser *chooser, struct error *error)
{
    struct ptx_lockstep warp = {0};
    ptx_geometry_describe_warp(chooser->variant, &warp);
    if (ptx_lockstep_allocate(&warp, &chooser->variant->arena) < 0)
        return error_no_memory(error);
    ptx_lockstep_run(&warp);
    for (uint32_t i = 0; i < chooser->flow->block_count; i++)
        if (warp.may_part[i] && region_contents(chooser, i).effects & PTX_WARP)
            return error_set(error,
                             "a warp's threads could take different ways around an exchange");
    return 0;
}

static int choose_merged(struct ptx_variant *variant, struct error *error)
{
    const struct ptx_flow *flow = &variant->kernel->flow;
    struct chooser chooser = {
        .variant = variant,
        .flow = flow,
        .blocks = arena_array(&variant->arena, flow->block_count, sizeof(*chooser.blocks)),
        .has_written = arena_array(&variant->arena, flow->block_count, sizeof(bool)),
        .region = arena_array(&variant->arena, flow->block_count, sizeof(bool)),
    };
    if (!chooser.blocks || !chooser.has_written || !chooser.region)
        return error_no_memory(error);
    for (uint32_t i = 0; i < flow->block_count; i++) {
        chooser.blocks[i] = block_contents(variant, i);
        if (chooser.blocks[i].effects & PTX_WRITES)
            mark_written(&chooser, i);
    }
    if (follow(&chooser, 0, error) < 0 ||
        (chooser.exchanges_apart && check_warps_agree(&chooser, error) < 0))
        return -1;
    for (int d = 0; d < 2; d++)
        variant->restarts |= ptx_geometry_splits_copies(variant, d);
    variant->length += variant->restarts ? flow->code->instruction_count : 0;
    if (variant->length > MOST_MERGED_LENGTH)
        return error_set(error, "the merged kernel would be too long");
    return 0;
}

int ptx_partings_choose(struct ptx_variant *variant, struct error *error)
{
    const struct ptx_flow *flow = &variant->kernel->flow;
    variant->partings = arena_array(&variant->arena, flow->block_count, sizeof(uint8_t));
    variant->runs_in_lockstep = arena_array(&variant->arena, flow->block_count, sizeof(bool));
    if (!variant->partings || !variant->runs_in_lockstep)
        return error_no_memory(error);
    if (variant->copy_count > 1)
        return choose_merged(variant, error);
    for (uint32_t i = 0; i < flow->block_count; i++)
        variant->runs_in_lockstep[i] = flow->blocks[i].is_reachable;
    variant->length = flow->code->instruction_count;
    return 0;
}
