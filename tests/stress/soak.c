/* Long runs stay flat, and costs are linear. Instructions stand in for time, being repeatable. */
#include "tests/stress/scene.h"

#include <stdlib.h>
#include <string.h>

#define FACTOR 10

/* Tables grow in steps, and the simulated driver's search for free addresses is counted too. */
#define MOST_GROWTH (FACTOR * 1.15)

struct cost {
    double instructions, heap_bytes;
};

static void expect_flat(const char *words)
{
    const struct child *run = scene_run("%s", words);
    SCENE_EXPECT(run->status == 0 && !*run->errors);
}

static void ten_million_launches_leave_all_flat(void **state)
{
    (void)state;
    expect_flat("KTUNE_TRACE= " SCENE_APP " soak-launches 10000000");
}

static void traced_launches_leave_all_flat(void **state)
{
    (void)state;
    expect_flat("KTUNE_TRACE=/dev/null " SCENE_APP " soak-launches 100000");
}

static void ten_thousand_samples_leave_all_flat(void **state)
{
    (void)state;
    expect_flat("KTUNE_TRACE= KTUNE_AUDIT=new " SCENE_APP " soak-samples 10000");
}

static void ten_thousand_modules_leave_all_flat(void **state)
{
    (void)state;
    expect_flat("KTUNE_TRACE=/dev/null " SCENE_APP " soak-modules 10000");
}

/* Every key is looked up in the cache. Tuning one is another process's work. */
static struct cost measure(const char *scenario, long count)
{
    const struct child *run =
        scene_run("KTUNE_TRACE= KTUNE_MODE=apply LD_PRELOAD=\"$STRESS_PRELOAD\" valgrind -q "
                  "--tool=cachegrind --cache-sim=no --cachegrind-out-file=counts "
                  "stress/stress-app %s %ld",
                  scenario, count);
    SCENE_EXPECT(run->status == 0 && strstr(run->errors, "the cache has no decision"));
    char *counts = world_read("counts");
    const char *summary = strstr(counts, "\nsummary:");
    assert_non_null(summary);
    struct cost cost = {strtod(summary + strlen("\nsummary:"), NULL), strtod(run->output, NULL)};
    free(counts);
    return cost;
}

static struct cost cost_of_rules(long count)
{
    scene_write_policy(count, 64);
    return measure("kernels", 8);
}

static struct cost cost_of_kernels(long count)
{
    return measure("kernels", 1 + count);
}

static struct cost cost_of_keys(long count)
{
    scene_write_policy(0, 1 + count);
    return measure("keys", 1 + count);
}

/* What every run costs is taken off, since it would hide a square. */
static void expect_linear(struct cost (*cost_of)(long), long count)
{
    struct cost base = cost_of(0), few = cost_of(count), many = cost_of(FACTOR * count);
    double instructions =
        (many.instructions - base.instructions) / (few.instructions - base.instructions);
    double heap = (many.heap_bytes - base.heap_bytes) / (few.heap_bytes - base.heap_bytes);
    print_message("from %ld to %ld: %.2f times the instructions, %.2f times the heap\n", count,
                  FACTOR * count, instructions, heap);
    assert_true(instructions > 1 && instructions < MOST_GROWTH);
    assert_true(heap > 1 && heap < MOST_GROWTH);
}

static void costs_are_linear_in_rules(void **state)
{
    (void)state;
    expect_linear(cost_of_rules, 400);
}

static void costs_are_linear_in_kernels(void **state)
{
    (void)state;
    expect_linear(cost_of_kernels, 100);
}

static void costs_are_linear_in_keys(void **state)
{
    (void)state;
    expect_linear(cost_of_keys, 2000);
}

const struct CMUnitTest soak_tests[] = {
    SCENE_TEST(ten_million_launches_leave_all_flat),
    SCENE_TEST(traced_launches_leave_all_flat),
    SCENE_TEST(ten_thousand_samples_leave_all_flat),
    SCENE_TEST(ten_thousand_modules_leave_all_flat),
    SCENE_TEST(costs_are_linear_in_rules),
    SCENE_TEST(costs_are_linear_in_kernels),
    SCENE_TEST(costs_are_linear_in_keys),
    {0},
};
