/* Which plans are worth a trial. Nothing here bears on soundness, which ptx_emit decides. */
#include "preload/ptx/emit/decide.h"

#include <string.h>

#define MOST_FIRST 24
#define MOST_NEAR 16
#define MOST_FOR_LONG_KERNEL 5
#define MOST_LENGTH 5000 /* Longer sources take too long to compile. */
#define MOST_REPEATS 16
#define RESIDENT_THREADS 2048
#define RESIDENT_BLOCKS 32
#define FEW_THREADS                                                                                \
    512 /* For each multiprocessor. So few cannot hide the time that a load takes. */

struct search {
    const struct ptx_kernel *kernel;
    const struct ptx_launch *launch;
    struct ptx_plan *plans;
    size_t count;
    size_t most;
    uint64_t extent[3]; /* In threads. */
    uint64_t threads;
    bool has_few_threads;
};

static struct search start_search(const struct ptx_kernel *kernel, const struct ptx_launch *launch,
                                  struct ptx_plan *plans, size_t most)
{
    struct search search = {
        .kernel = kernel, .launch = launch, .plans = plans, .most = most, .threads = 1};
    if (kernel->code.instruction_count > MOST_LENGTH)
        search.most = MOST_FOR_LONG_KERNEL;
    for (int d = 0; d < 3; d++) {
        search.extent[d] = (uint64_t)launch->shape.grid[d] * launch->shape.block[d];
        if (__builtin_mul_overflow(search.threads, search.extent[d], &search.threads))
            search.threads = UINT64_MAX;
    }
    search.has_few_threads = search.threads <= (uint64_t)launch->multiprocessors * FEW_THREADS;
    return search;
}

static bool allows(const struct search *search, enum transformation transformation)
{
    return search->launch->allowed & 1U << transformation &&
           !search->kernel->facts.obstacles[transformation];
}

static bool is_same(const struct ptx_plan *a, const struct ptx_plan *b)
{
    return a->constants == b->constants && a->no_alias == b->no_alias && a->vectors == b->vectors &&
           a->least_blocks == b->least_blocks && a->unroll == b->unroll && a->packed == b->packed &&
           a->merged_adjacent == b->merged_adjacent && a->overlap == b->overlap &&
           memcmp(a->block, b->block, sizeof(a->block)) == 0 &&
           memcmp(a->merged, b->merged, sizeof(a->merged)) == 0;
}

/* Gives each plan one spelling, without what is not allowed and can simply be left out. */
static void tidy(const struct search *search, struct ptx_plan *plan)
{
    const uint32_t *block = search->launch->shape.block;
    plan->constants &= allows(search, TRANSFORM_CONSTANTS);
    plan->no_alias &= allows(search, TRANSFORM_NO_ALIAS);
    plan->vectors &= allows(search, TRANSFORM_VECTORS);
    plan->least_blocks *= allows(search, TRANSFORM_REGISTERS);
    plan->unroll *= allows(search, TRANSFORM_UNROLL);
    bool merges = plan->merged[0] > 1 || plan->merged[1] > 1, keeps_block = block[2] == 1;
    for (int d = 0; d < 2; d++) {
        plan->merged[d] = merges ? plan->merged[d] + !plan->merged[d] : 0;
        keeps_block &= plan->block[d] * (merges ? plan->merged[d] : 1) == block[d];
    }
    plan->merged_adjacent &= plan->merged[0] > 1;
    plan->packed *= plan->packed > 1;
    if (keeps_block || !allows(search, TRANSFORM_RESHAPE))
        plan->block[0] = plan->block[1] = 0;
}

/* Threads along a dimension that the kernel never looks at all do the same. If they update memory
 * in place, that is a race which programs get away with because a block's threads start together.
 */
static bool parts_repeats(const struct search *search, const struct ptx_variant *variant, int d)
{
    return !search->kernel->indices.is_read[PTX_TID][d] &&
           variant->recompiled.tile[d] % search->launch->shape.block[d];
}

static bool is_worthwhile(const struct search *search, const struct ptx_variant *variant)
{
    const uint32_t *tile = variant->recompiled.tile;
    for (int d = 0; d < 3; d++)
        if (parts_repeats(search, variant, d) ||
            (d < 2 && tile[d] >= 2 * search->extent[d] && tile[d] > 1))
            return false;
    return variant->copy_count == 1 || variant->length <= MOST_LENGTH;
}

/* Gives whether the plan is in the list, perhaps without the parts that would change nothing. */
static bool offer(struct search *search, struct ptx_plan plan)
{
    tidy(search, &plan);
    if (search->count == search->most || ptx_plan_transformations(&plan) & ~search->launch->allowed)
        return false;
    struct ptx_variant variant = {
        .kernel = search->kernel, .launch = search->launch, .plan = &plan};
    struct error error = {0};
    bool is_useful = ptx_decide(&variant, false, &error) == 0 && is_worthwhile(search, &variant);
    plan.no_alias = variant.restricted_count > 0;
    plan.vectors = variant.has_runs;
    arena_clear(&variant.arena);
    error_clear(&error);
    for (size_t i = 0; is_useful && i < search->count; i++)
        if (is_same(&search->plans[i], &plan))
            return true;
    if (is_useful)
        search->plans[search->count++] = plan;
    return is_useful;
}

static struct ptx_plan reshaped(struct ptx_plan plan, unsigned x, unsigned y)
{
    plan.block[0] = x;
    plan.block[1] = y;
    return plan;
}

static struct ptx_plan merged(struct ptx_plan plan, unsigned x, unsigned y, bool is_adjacent)
{
    plan.merged[0] = x;
    plan.merged[1] = y;
    plan.merged_adjacent = is_adjacent;
    return plan;
}

static struct ptx_plan bounded(struct ptx_plan plan, unsigned least_blocks)
{
    plan.least_blocks = least_blocks;
    return plan;
}

static struct ptx_plan unrolled(struct ptx_plan plan, unsigned factor)
{
    plan.unroll = factor;
    return plan;
}

static struct ptx_plan packed(struct ptx_plan plan, unsigned count)
{
    plan.packed = count;
    return plan;
}

/* As many blocks as make up that many threads. */
static unsigned blocks_for(const struct search *search, const struct ptx_plan *plan,
                           unsigned threads)
{
    const uint32_t *block = search->launch->shape.block;
    uint64_t size = (uint64_t)plan->block[0] * plan->block[1];
    if (!size)
        size = (uint64_t)block[0] * block[1] * block[2] * (plan->packed + !plan->packed) /
               (plan->merged[0] + !plan->merged[0]) / (plan->merged[1] + !plan->merged[1]);
    uint64_t count = size && size < threads ? threads / size : 1;
    return count < RESIDENT_BLOCKS ? (unsigned)count : RESIDENT_BLOCKS;
}

static void offer_bounds(struct search *search, struct ptx_plan plan)
{
    offer(search, bounded(plan, 1));
    offer(search, bounded(plan, blocks_for(search, &plan, RESIDENT_THREADS)));
    offer(search, bounded(plan, blocks_for(search, &plan, RESIDENT_THREADS * 5 / 8)));
}

/* How many threads along y do the same, so that one can stand for them. */
static unsigned count_repeats(const struct search *search)
{
    const struct ptx_indices *indices = &search->kernel->indices;
    bool looks = indices->is_read[PTX_TID][1] || indices->is_read[PTX_CTAID][1];
    return looks || search->extent[1] > MOST_REPEATS ? 1 : (unsigned)search->extent[1];
}

/* Small blocks spread over all multiprocessors, and deep unrolling keeps many loads in flight. */
static void offer_for_few_threads(struct search *search, struct ptx_plan plan)
{
    unsigned repeats = count_repeats(search), narrow = 1;
    while (narrow < 16 &&
           (uint64_t)narrow * repeats * search->launch->multiprocessors < search->threads)
        narrow *= 2;
    plan = bounded(plan, 1);
    if (repeats > 1 && offer(search, merged(plan, 1, repeats, false)))
        plan = merged(plan, 1, repeats, false);
    offer(search, unrolled(reshaped(plan, 32, 1), 16));
    offer(search, unrolled(reshaped(plan, narrow, 1), 32));
    offer(search, unrolled(reshaped(plan, 32, 1), 32));
    offer(search, unrolled(reshaped(plan, narrow, 1), 8));
    offer(search, unrolled(reshaped(plan, 32, 1), 4));
    offer(search, reshaped(plan, narrow, 1));
}

/* Fewer threads at a time contend less for one address. */
static void offer_for_retries(struct search *search, struct ptx_plan plan)
{
    for (unsigned width = 1; width <= 16; width *= 4)
        offer(search, reshaped(plan, width, 1));
}

static void offer_for_line(struct search *search, struct ptx_plan plan)
{
    static const unsigned widths[] = {256, 128, 32, 1024};
    for (unsigned count = 4; count; count = count == 4 ? 2 : count == 2 ? 8 : 0) {
        offer(search, merged(reshaped(plan, 128, 1), count, 1, true));
        offer(search, merged(reshaped(plan, 128, 1), count, 1, false));
    }
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        offer(search, reshaped(plan, widths[i], 1));
    offer(search, merged(reshaped(plan, 512, 1), 4, 1, true));
    offer(search, merged(reshaped(plan, 512, 1), 2, 1, false));
}

static void offer_for_plane(struct search *search, struct ptx_plan plan)
{
    static const struct {
        unsigned block[2];
        unsigned merged[2];
        bool is_adjacent;
    } shapes[] = {
        {{32, 4}, {4, 1}, true},   {{64, 2}, {1, 4}, false},  {{16, 8}, {4, 4}, true},
        {{32, 4}, {2, 2}, true},   {{32, 4}, {1, 1}, false},  {{8, 16}, {1, 1}, false},
        {{2, 64}, {1, 1}, false},  {{128, 2}, {1, 1}, false}, {{32, 4}, {4, 1}, false},
        {{64, 2}, {1, 8}, false},  {{8, 16}, {4, 4}, false},  {{32, 4}, {2, 1}, true},
        {{32, 16}, {1, 1}, false}, {{64, 2}, {1, 2}, false},  {{32, 4}, {4, 2}, true},
        {{4, 32}, {2, 2}, false},  {{256, 1}, {1, 1}, false}, {{32, 4}, {8, 1}, true},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        offer(search, merged(reshaped(plan, shapes[i].block[0], shapes[i].block[1]),
                             shapes[i].merged[0], shapes[i].merged[1], shapes[i].is_adjacent));
}

/* Small blocks cannot fill a multiprocessor, since it holds only so many. */
static void offer_for_tied_threads(struct search *search, struct ptx_plan plan)
{
    const uint32_t *block = search->launch->shape.block;
    unsigned size = block[0] * block[1] * block[2];
    for (unsigned threads = 64; size && threads <= 512; threads *= 2)
        offer(search, packed(plan, threads / size));
    for (unsigned count = 2; count <= 8; count *= 2) {
        unsigned blocks = size && size < 128 * count ? 128 * count / size : 1;
        offer(search, merged(plan, count, 1, false));
        offer(search, merged(plan, count, 1, true));
        offer(search, merged(plan, 1, count, false));
        offer(search, merged(plan, count, count, true));
        if (!offer(search, packed(merged(plan, count, 1, true), blocks)))
            offer(search, packed(merged(plan, count, 1, false), count));
    }
}

size_t ptx_plans_first(const struct ptx_kernel *kernel, const struct ptx_launch *launch,
                       struct ptx_plan plans[PTX_MAX_PLANS])
{
    struct search search = start_search(kernel, launch, plans, MOST_FIRST);
    struct ptx_plan plain = {.constants = true, .no_alias = true}, base = plain;
    base.vectors = true;
    offer(&search, base);
    offer(&search, plain);
    offer_bounds(&search, base);
    bool has_loop = !kernel->facts.obstacles[TRANSFORM_UNROLL];
    if (search.has_few_threads && has_loop)
        offer_for_few_threads(&search, base);
    if (kernel->effects & PTX_ATOMIC && has_loop)
        offer_for_retries(&search, base);
    if (!allows(&search, TRANSFORM_RESHAPE))
        offer_for_tied_threads(&search, base);
    else if (search.extent[1] > count_repeats(&search))
        offer_for_plane(&search, base);
    else
        offer_for_line(&search, base);
    offer(&search, unrolled(base, 4));
    offer(&search, unrolled(base, 1));
    offer(&search, (struct ptx_plan){.no_alias = true});
    offer(&search, (struct ptx_plan){.constants = true});
    return search.count;
}

static void offer_near_blocks(struct search *search, struct ptx_plan best)
{
    const uint32_t *block = search->launch->shape.block;
    unsigned x = best.block[0] ? best.block[0] : block[0] / best.merged[0];
    unsigned y = best.block[0] ? best.block[1] : block[1] / best.merged[1];
    best.least_blocks = best.least_blocks == 1;
    offer(search, reshaped(best, x * 2, y));
    if (x > 1)
        offer(search, reshaped(best, x / 2, y));
    if (x > 1 && search->extent[1] > 1)
        offer(search, reshaped(best, x / 2, y * 2));
    if (y > 1) {
        offer(search, reshaped(best, x * 2, y / 2));
        offer(search, reshaped(best, x, y / 2));
    }
}

static void offer_near_packings(struct search *search, struct ptx_plan best)
{
    best.least_blocks = best.least_blocks == 1;
    offer(search, packed(best, best.packed ? best.packed * 2 : 2));
    offer(search, packed(best, best.packed / 2));
}

static void offer_near_merges(struct search *search, struct ptx_plan best)
{
    unsigned x = best.merged[0], y = best.merged[1];
    best.least_blocks = best.least_blocks == 1;
    offer(search, merged(best, x * 2, y, best.merged_adjacent || x == 1));
    offer(search, merged(best, x, y * 2, best.merged_adjacent));
    if (x > 1) {
        offer(search, merged(best, x / 2, y, best.merged_adjacent));
        offer(search, merged(best, x, y, !best.merged_adjacent));
    }
    if (y > 1)
        offer(search, merged(best, x, y / 2, best.merged_adjacent));
}

size_t ptx_plans_near(const struct ptx_kernel *kernel, const struct ptx_launch *launch,
                      const struct ptx_plan *best, struct ptx_plan plans[PTX_MAX_PLANS])
{
    /* The best goes in first, so that nothing equal to it does. */
    struct search search = start_search(kernel, launch, plans, MOST_NEAR + 1);
    size_t skipped = offer(&search, *best);
    struct ptx_plan plan = merged(*best, best->merged[0] + !best->merged[0],
                                  best->merged[1] + !best->merged[1], best->merged_adjacent);
    offer(&search, unrolled(plan, plan.unroll ? plan.unroll * 2 : 8));
    offer(&search, unrolled(plan, plan.unroll ? plan.unroll / 2 : 2));
    /* The compiler's own factor may be large already, and few threads need many loads under way. */
    if (!plan.unroll && search.has_few_threads)
        offer(&search, unrolled(plan, PTX_MOST_UNROLL));
    offer_near_merges(&search, plan);
    if (allows(&search, TRANSFORM_RESHAPE))
        offer_near_blocks(&search, plan);
    else
        offer_near_packings(&search, plan);
    offer_bounds(&search, plan);
    plan.vectors = !plan.vectors;
    offer(&search, plan);
    plan.vectors = best->vectors;
    offer(&search, bounded(plan, blocks_for(&search, &plan, RESIDENT_THREADS / 2)));
    offer(&search, bounded(plan, blocks_for(&search, &plan, RESIDENT_THREADS * 3 / 4)));
    memmove(plans, plans + skipped, (search.count - skipped) * sizeof(*plans));
    return search.count - skipped;
}
