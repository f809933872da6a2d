#include "preload/ptx/emit/geometry.h"

#define MOST_BLOCK_THREADS 1024
#define MOST_RESIDENT_THREADS 2048
#define MOST_RESIDENT_BLOCKS 32
#define MOST_MERGED 16
#define MOST_STATIC_SHARED (48 << 10)
#define MOST_GRID_HEIGHT 65535

static uint64_t threads_of(const uint32_t sizes[3])
{
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

static bool is_legal_block(const uint32_t block[3])
{
    for (int d = 0; d < 3; d++)
        if (!block[d] || block[d] > MOST_BLOCK_THREADS)
            return false;
    return threads_of(block) <= MOST_BLOCK_THREADS;
}

bool ptx_geometry_is_adjacent(const struct ptx_variant *variant, int dimension)
{
    return dimension > 0 || variant->plan->merged_adjacent;
}

static int choose_copies(struct ptx_variant *variant, struct error *error)
{
    variant->copy_count = 1;
    for (int d = 0; d < 3; d++) {
        unsigned count = d < 2 && variant->plan->merged[d] ? variant->plan->merged[d] : 1;
        variant->copies[d] = count;
        variant->copy_count *= count;
        if (count > MOST_MERGED || (count & (count - 1)) || variant->copy_count > PTX_MOST_COPIES)
            return error_set(error, "the count of merged threads is not supported");
    }
    return 0;
}

/* A copy must keep its lane and the other threads of its warp. */
static bool keeps_warps(const struct ptx_variant *variant)
{
    return variant->recompiled.block[0] % PTX_WARP_SIZE == 0 &&
           variant->recompiled.original_block[0] % PTX_WARP_SIZE == 0 &&
           (variant->copies[0] == 1 || !ptx_geometry_is_adjacent(variant, 0));
}

/* The size of dynamic shared memory is the launch's to say, so it cannot be repeated. */
static int check_packing(const struct ptx_variant *variant, struct error *error)
{
    const struct ptx_code *code = &variant->kernel->code;
    uint64_t bytes = 0;
    if (variant->plan->block[0] || variant->plan->block[1] || variant->packed > MOST_BLOCK_THREADS)
        return error_set(error, "packed blocks cannot have this shape");
    for (uint32_t i = 0; i < code->symbol_count; i++) {
        if (code->symbols[i].is_used && code->symbols[i].kind == PTX_DYNAMIC_SHARED)
            return error_set(error, "blocks with dynamic shared memory cannot be packed");
        if (code->symbols[i].is_used && code->symbols[i].kind == PTX_SHARED_ARRAY)
            bytes += ptx_geometry_shared_pitch(&code->symbols[i]);
    }
    if (bytes > MOST_STATIC_SHARED / variant->packed)
        return error_set(error, "the packed blocks' shared memory is too large");
    return 0;
}

static int choose_block(struct ptx_variant *variant, struct error *error)
{
    const struct shape *shape = &variant->launch->shape;
    const unsigned *asked = variant->plan->block;
    struct recompiled *recompiled = &variant->recompiled;
    bool is_asked = asked[0] || asked[1];
    variant->packed = variant->plan->packed ? variant->plan->packed : 1;
    variant->reshapes = is_asked || variant->packed > 1;
    if (variant->reshapes && (shape->cooperative || shape->cluster[0]))
        return error_set(error, "a cooperative launch, or one with clusters, keeps its blocks");
    if (variant->packed > 1 && check_packing(variant, error) < 0)
        return -1;
    for (int d = 0; d < 3; d++) {
        uint32_t whole = shape->block[d] * (d ? 1 : variant->packed);
        if (!is_asked && whole % variant->copies[d])
            return error_set(error, "the merged threads do not divide the block");
        recompiled->original_block[d] = shape->block[d];
        if (is_asked)
            recompiled->block[d] = d < 2 && asked[d] ? asked[d] : 1;
        else
            recompiled->block[d] = whole / variant->copies[d];
        recompiled->tile[d] = recompiled->block[d] * variant->copies[d];
    }
    if (!is_legal_block(shape->block) || !is_legal_block(recompiled->block))
        return error_set(error, "the block is empty or too large");
    if ((variant->copy_count > 1 || variant->reshapes) && variant->kernel->effects & PTX_WARP &&
        !keeps_warps(variant))
        return error_set(error,
                         "the threads of a warp work together, so only whole warps can merge");
    return 0;
}

static uint32_t most_blocks(const struct ptx_variant *variant, int dimension)
{
    const struct recompiled *recompiled = &variant->recompiled;
    uint64_t block = recompiled->original_block[dimension], tile = recompiled->tile[dimension];
    if (dimension == 0)
        return (uint32_t)(variant->reshapes ? (INT32_MAX - tile) / block : INT32_MAX);
    uint64_t most = MOST_GRID_HEIGHT * tile / block;
    return (uint32_t)(most < MOST_GRID_HEIGHT ? most : MOST_GRID_HEIGHT);
}

static int choose_grids(struct ptx_variant *variant, struct error *error)
{
    const struct ptx_launch *launch = variant->launch;
    struct recompiled *recompiled = &variant->recompiled;
    bool is_fixed = variant->plan->constants && !launch->grid_changes;

    for (int d = 0; d < 3; d++) {
        uint32_t grid = launch->shape.grid[d], most = most_blocks(variant, d);
        if (!grid || grid > most)
            return error_set(error, "the grid is empty, or too large for this block");
        recompiled->least_grid[d] = is_fixed ? grid : 1;
        recompiled->most_grid[d] = is_fixed ? grid : most;
    }
    recompiled->takes_grid = variant->reshapes && !is_fixed;
    return 0;
}

/* Blocks that wait for each other must all be running, so the new kernel may not take so many
 * registers that fewer fit. A grid that can never all run at once cannot rely on it. */
static void keep_blocks_resident(struct ptx_variant *variant)
{
    const struct ptx_launch *launch = variant->launch;
    struct recompiled *recompiled = &variant->recompiled;
    uint64_t multiprocessors = launch->multiprocessors ? launch->multiprocessors : 1;
    uint64_t needed = (threads_of(launch->shape.grid) + multiprocessors - 1) / multiprocessors;
    bool fits = needed <= MOST_RESIDENT_BLOCKS &&
                needed * threads_of(recompiled->block) <= MOST_RESIDENT_THREADS;
    if (fits && variant->least_blocks < needed)
        variant->least_blocks = (unsigned)needed;
    for (int d = 0; d < 3; d++)
        (fits ? recompiled->most_grid : recompiled->least_grid)[d] = launch->shape.grid[d];
}

int ptx_geometry_choose(struct ptx_variant *variant, struct error *error)
{
    if (choose_copies(variant, error) < 0 || choose_block(variant, error) < 0 ||
        choose_grids(variant, error) < 0)
        return -1;
    /* At such an edge each copy runs by itself, which only independent threads can. */
    if (ptx_geometry_splits_copies(variant, 0) &&
        variant->kernel->facts.obstacles[TRANSFORM_RESHAPE])
        return error_set(error, "the grid's edge could run between merged threads");
    variant->least_blocks = variant->plan->least_blocks;
    if (variant->least_blocks > MOST_RESIDENT_BLOCKS ||
        variant->least_blocks * threads_of(variant->recompiled.block) > MOST_RESIDENT_THREADS)
        return error_set(error, "so many blocks do not fit on a multiprocessor");
    if (!variant->least_blocks && !variant->reshapes)
        variant->least_blocks = variant->kernel->code.least_blocks;
    if (variant->kernel->waiting.may_wait_for_grid || variant->launch->shape.cooperative)
        keep_blocks_resident(variant);
    return 0;
}

static struct ptx_value below(struct ptx_value value, uint64_t limit)
{
    return ptx_value_within(value, 0, (int64_t)limit - 1, 32);
}

/* The index of copies that lie `step` apart along a dimension. */
static struct ptx_value spread(struct ptx_frame frame, int dimension, bool is_adjacent,
                               unsigned width)
{
    if (dimension > 1 || frame.copies[dimension] == 1)
        return ptx_value_uniform(0, 0);
    unsigned aligned_bits = is_adjacent ? (unsigned)__builtin_ctz(frame.copies[dimension]) : 0;
    struct ptx_value index = ptx_value_uniform(aligned_bits, 0);
    index.step[dimension] = is_adjacent ? 1 : width;
    return index;
}

/* The index is the thread's in its block, or with `is_global` in the whole grid. Copies run in
 * lockstep only if all lie within the original's grid. */
static void describe(const struct ptx_variant *variant, struct ptx_lockstep *lockstep, int d,
                     struct ptx_value index, bool is_global)
{
    struct ptx_frame frame = {{lockstep->copies[0], lockstep->copies[1]}, 32};
    uint64_t block_size = variant->recompiled.original_block[d],
             most_grid = variant->recompiled.most_grid[d];
    struct ptx_value size = ptx_value_constant(block_size, 32), any = ptx_value_uniform(0, 0);
    struct ptx_value block = below(any, most_grid);
    index = below(index, is_global ? most_grid * block_size : block_size);
    lockstep->flow = &variant->kernel->flow;
    lockstep->indices = &variant->kernel->indices;
    lockstep->guards = &variant->recompiled;
    lockstep->specials[PTX_NTID][d] = size;
    lockstep->specials[PTX_NCTAID][d] = ptx_variant_has_fixed_grid(variant, d)
                                            ? ptx_value_constant(most_grid, 32)
                                            : below(any, most_grid + 1);
    lockstep->specials[PTX_TID][d] = is_global ? ptx_value_remainder(index, size, frame) : index;
    lockstep->specials[PTX_CTAID][d] = is_global ? ptx_value_divide(index, size, frame) : block;
    lockstep->global_indices[d] =
        is_global ? index : ptx_value_add(ptx_value_multiply(block, size, frame), index, frame);
}

void ptx_geometry_describe_copies(const struct ptx_variant *variant, struct ptx_lockstep *lockstep)
{
    struct ptx_frame frame = {{variant->copies[0], variant->copies[1]}, 32};
    lockstep->copies[0] = frame.copies[0];
    lockstep->copies[1] = frame.copies[1];
    lockstep->lane = below(ptx_value_uniform(0, 0), PTX_WARP_SIZE);
    lockstep->packs_blocks = variant->packed > 1;
    for (int d = 0; d < 3; d++)
        describe(
            variant, lockstep, d,
            spread(frame, d, ptx_geometry_is_adjacent(variant, d), variant->recompiled.block[d]),
            variant->reshapes);
}

void ptx_geometry_describe_warp(const struct ptx_variant *variant, struct ptx_lockstep *lockstep)
{
    struct ptx_frame frame = {{PTX_WARP_SIZE, 1}, 32};
    lockstep->copies[0] = frame.copies[0];
    lockstep->copies[1] = frame.copies[1];
    lockstep->lane = below(spread(frame, 0, true, 0), PTX_WARP_SIZE);
    for (int d = 0; d < 3; d++)
        describe(variant, lockstep, d, spread(frame, d, true, 0), false);
}

static bool divides_threads(const struct ptx_variant *variant, int dimension, uint32_t divisor)
{
    const struct recompiled *recompiled = &variant->recompiled;
    uint64_t threads = recompiled->original_block[dimension];
    if (ptx_variant_has_fixed_grid(variant, dimension))
        threads *= recompiled->most_grid[dimension];
    return threads % divisor == 0;
}

bool ptx_geometry_overshoots(const struct ptx_variant *variant, int dimension)
{
    return !divides_threads(variant, dimension, variant->recompiled.tile[dimension]);
}

bool ptx_geometry_splits_copies(const struct ptx_variant *variant, int dimension)
{
    unsigned copies = variant->copies[dimension];
    return copies > 1 && ptx_geometry_overshoots(variant, dimension) &&
           !(ptx_geometry_is_adjacent(variant, dimension) &&
             divides_threads(variant, dimension, copies));
}
