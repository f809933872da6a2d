/* Launches race first sight, unloading and fork. `make stress` also runs these under TSan. */
#include "tests/stress/scene.h"

#define KEYS 4

static void expect_race(const char *settings)
{
    const struct child *run = scene_run("%s " SCENE_APP " race %d", settings, KEYS);
    SCENE_EXPECT(run->status == 0 && !*run->errors);
}

static void threads_race_a_cold_and_a_warm_cache(void **state)
{
    (void)state;
    expect_race("");
    assert_int_equal(scene_count("tuned right"), KEYS);
    expect_race("");
    assert_int_equal(scene_count("tuned *"), KEYS);
}

/* A trace keeps every launch on the slow path. */
static void threads_race_on_the_fast_path(void **state)
{
    (void)state;
    expect_race("KTUNE_TRACE=");
    expect_race("KTUNE_TRACE= KTUNE_MODE=apply");
}

/* A fork skips the handlers that are registered after it has begun. */
static void threads_tune_within_a_fork(void **state)
{
    (void)state;
    const struct child *run = scene_run(SCENE_APP " within-fork 100");
    SCENE_EXPECT(run->status == 0 && !*run->errors);
    assert_int_equal(scene_count("tuned right"), 1);
}

static void threads_race_with_graphs_of_their_own(void **state)
{
    (void)state;
    const struct child *run = scene_run(SCENE_APP " race-graphs 50");
    SCENE_EXPECT(run->status == 0 && !*run->errors && !*run->output);
    assert_int_equal(scene_count("tuned right"), 1);
    SCENE_EXPECT(scene_count("right") > 0);
}

const struct CMUnitTest thread_tests[] = {
    SCENE_TEST(threads_race_a_cold_and_a_warm_cache),
    SCENE_TEST(threads_race_on_the_fast_path),
    SCENE_TEST(threads_tune_within_a_fork),
    SCENE_TEST(threads_race_with_graphs_of_their_own),
    {0},
};
