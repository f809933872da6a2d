#include "tests/differential/plans.h"

/* Walks as a search does: from a first plan to its neighbours. */
static struct ptx_plan choose_offered(const struct ptx_kernel *kernel,
                                      const struct ptx_launch *launch, struct random *random)
{
    struct ptx_plan plans[PTX_MAX_PLANS], plan = {0};
    size_t count = ptx_plans_first(kernel, launch, plans);
    for (unsigned steps = 1 + random_below(random, 3); count > 0 && steps > 0; steps--) {
        plan = plans[random_below(random, count)];
        count = ptx_plans_near(kernel, launch, &plan, plans);
    }
    return plan;
}

static void change_block(struct ptx_plan *plan, struct random *random)
{
    static const unsigned blocks[][2] = {{0, 0},  {32, 1}, {64, 1}, {96, 1}, {256, 1}, {1024, 1},
                                         {32, 2}, {32, 8}, {8, 4},  {16, 3}, {1, 32},  {5, 1}};
    const unsigned *block = RANDOM_ITEM(random, blocks);
    plan->block[0] = block[0];
    plan->block[1] = block[1];
    plan->packed = 0;
}

static void change_packing(struct ptx_plan *plan, struct random *random)
{
    plan->block[0] = plan->block[1] = 0;
    plan->packed = 2 + random_below(random, 7);
}

static void change_merge(struct ptx_plan *plan, struct random *random)
{
    static const unsigned counts[][2] = {{2, 1}, {2, 1}, {2, 1}, {4, 1}, {4, 1}, {4, 1},
                                         {8, 1}, {1, 2}, {1, 4}, {2, 2}, {4, 2}};
    const unsigned *count = RANDOM_ITEM(random, counts);
    plan->merged[0] = count[0];
    plan->merged[1] = count[1];
    plan->merged_adjacent = random_chance(random, 75);
}

struct ptx_plan plans_choose(const struct ptx_kernel *kernel, const struct ptx_launch *launch,
                             struct random *random)
{
    struct ptx_plan plan = choose_offered(kernel, launch, random);
    if (random_chance(random, 35))
        return plan;
    /* A plan without constants meets more inputs, because its guards admit more. */
    plan.constants = random_chance(random, 35);
    plan.no_alias = random_chance(random, 70);
    plan.vectors = random_chance(random, 30);
    if (random_chance(random, 15))
        plan.unroll = random_below(random, 5);
    if (random_chance(random, 15))
        plan.least_blocks = random_below(random, 9);
    if (random_chance(random, 35))
        change_block(&plan, random);
    else if (random_chance(random, 10))
        change_packing(&plan, random);
    if (random_chance(random, 35))
        change_merge(&plan, random);
    return plan;
}
