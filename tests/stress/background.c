/* Tuning in the background and audits, beside racing threads and with processes that end at any
 * moment. `make stress-threads` runs these under TSan. */
#include "tests/stress/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEYS 3
#define ENDINGS 40
#define KILLS 30

/* A tuning has at least so many calls in its worker. */
#define WORKER_CALLS 200

/* Most runs end before their tuning has. Shorter times are likelier, as more happens early on. */
#define LONGEST_RUN_BITS 17

#define EAGER "KTUNE_HOT_S=0 KTUNE_GPU_SHARE=100 KTUNE_AUDIT=new "
#define LOGGED "KTUNE_LOG=info KTUNE_LOG_FILE=log.txt "

static void expect_race(const char *settings)
{
    const struct child *run =
        scene_run(EAGER LOGGED "%s " SCENE_APP " race-audits %d", settings, KEYS);
    SCENE_EXPECT(run->status == 0 && !*run->errors);
    char *log = world_read("log.txt");
    scene_expect(!strstr(log, "warning") && !strstr(log, "from now on"), log);
    free(log);
    assert_int_equal(remove("log.txt"), 0);
}

static void race_cold_and_warm(bool is_automatic)
{
    scene_use_background(is_automatic);
    expect_race("");
    assert_int_equal(scene_count("tuned right"), KEYS);
    /* A trace keeps every launch on the slow path. */
    expect_race("KTUNE_TRACE= KTUNE_AUDIT=all");
    expect_race("KTUNE_TRACE= KTUNE_CACHE_DIR=another");
}

static void threads_race_background_tunings_and_audits(void **state)
{
    (void)state;
    race_cold_and_warm(false);
}

static void threads_race_sampling_under_an_automatic_rule(void **state)
{
    (void)state;
    race_cold_and_warm(true);
}

static void begin_anew(bool is_automatic)
{
    scene_reset();
    scene_use_background(is_automatic);
}

static void expect_recovery(void)
{
    scene_expect_no_other_decision();
    const struct child *next = scene_run(EAGER "KTUNE_TRACE= " SCENE_APP " until-winner 0");
    SCENE_EXPECT(next->status == 0 && !*next->errors && strcmp(next->output, "winner\n") == 0);
}

/* Under an automatic rule, the second run may leave its tuning to the tuner. */
static void programs_end_at_random_moments_of_a_background_tuning(void **state)
{
    (void)state;
    static const struct {
        const char *scenario;
        int status;
    } ways[] = {{"then-exit", 0}, {"then-quit", 0}, {"then-die", SCENE_KILLED}, {"then-reset", 0}};
    unsigned short seed[3] = {4, 5, 6};
    for (int i = 0; i < ENDINGS; i++) {
        begin_anew(i % 2);
        for (int runs = 0; runs < 2; runs++) {
            size_t way = (size_t)nrand48(seed) % (sizeof ways / sizeof *ways);
            long longest_us = 1L << (LONGEST_RUN_BITS - nrand48(seed) % 8);
            const struct child *run = scene_run(EAGER "KTUNE_TRACE= " SCENE_APP " %s %ld",
                                                ways[way].scenario, nrand48(seed) % longest_us);
            SCENE_EXPECT(run->status == ways[way].status && !*run->errors);
        }
        expect_recovery();
    }
}

static void processes_are_killed_in_a_background_tuning(void **state)
{
    (void)state;
    static const char *const victims[] = {"application", "supervisor", "itself"};
    unsigned short seed[3] = {7, 8, 9};
    for (int i = 0; i < KILLS; i++) {
        begin_anew(i % 2);
        bool is_fatal = i % 3 == 0;
        const struct child *run = scene_run(
            EAGER LOGGED "KTUNE_TRACE= PROBE_IN=worker PROBE_AT=%ld PROBE_DO=%s " SCENE_APP
                         " until-decided 0",
            1 + nrand48(seed) % WORKER_CALLS, victims[i % 3]);
        SCENE_EXPECT(*scene_struck() && run->status == (is_fatal ? SCENE_KILLED : 0));
        expect_recovery();
    }
}

const struct CMUnitTest background_tests[] = {
    SCENE_TEST(threads_race_background_tunings_and_audits),
    SCENE_TEST(threads_race_sampling_under_an_automatic_rule),
    SCENE_TEST(programs_end_at_random_moments_of_a_background_tuning),
    SCENE_TEST(processes_are_killed_in_a_background_tuning),
    {0},
};
