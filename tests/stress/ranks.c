/* Eight processes on one cache and one trace. */
#include "tests/stress/scene.h"

#include <stdio.h>
#include <string.h>

#define RANKS 8
#define KEYS 3
#define LAUNCHES 3 /* For each key, in app/rank.c. */

/* It stays on this machine: shared memory between ranks, and loopback to mpirun. */
#define MPIRUN                                                                                     \
    "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated "        \
    "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 "  \
    "--mca orte_tmpdir_base \"$PWD\" --mca btl_vader_backing_directory \"$PWD\""

#define LIST "ls -lR --full-time moved"
#define KILL_THE_TUNING_RANK "PROBE_IN=worker PROBE_AT=100 PROBE_DO=application"

static const struct child *run_job(const char *settings)
{
    return scene_run("%s " MPIRUN " -n %d -x LD_PRELOAD=\"$STRESS_PRELOAD\" stress/stress-rank %d",
                     settings, RANKS, KEYS);
}

static void expect_job(const char *settings, size_t tunings)
{
    remove("trace.jsonl");
    const struct child *job = run_job(settings);
    SCENE_EXPECT(job->status == 0 && !strstr(job->errors, "ktune:"));
    assert_int_equal(scene_count("tuned right"), tunings);
    assert_int_equal(scene_count("cached right"), (size_t)RANKS * KEYS - tunings);
    assert_int_equal(scene_count("@(original|right)"), RANKS * KEYS * LAUNCHES);
    assert_int_equal(scene_count("*"), RANKS * KEYS * (LAUNCHES + 1));
}

static void one_rank_tunes_each_key_and_all_adopt_it(void **state)
{
    (void)state;
    expect_job("", KEYS);
}

static void ranks_apply_a_moved_cache_and_write_nothing(void **state)
{
    (void)state;
    SCENE_EXPECT(scene_run(SCENE_APP " race %d", KEYS)->status == 0);
    /* Modes do not bind root, so the listing shows that nothing was written. */
    SCENE_EXPECT(
        scene_run("sh -c 'mv cache moved && chmod -R a-w moved && " LIST " > before'")->status ==
        0);
    expect_job("KTUNE_MODE=apply KTUNE_CACHE_DIR=moved", 0);
    SCENE_EXPECT(scene_run("sh -c '" LIST " | diff before - && chmod -R u+w moved'")->status == 0);
}

static void a_job_ends_when_its_tuning_rank_is_killed(void **state)
{
    (void)state;
    SCENE_EXPECT(run_job(KILL_THE_TUNING_RANK)->status == SCENE_KILLED);
    assert_int_equal(scene_count("tuned *"), 0);
    expect_job("", KEYS);
}

/* mpirun would end the others. Under Slurm, or as separate jobs, they go on. */
static void another_process_takes_over_from_a_killed_one(void **state)
{
    (void)state;
    const struct child *all = scene_run(
        KILL_THE_TUNING_RANK " sh -c 'for i in $(seq %d); do " SCENE_APP " launch 30 & done; wait'",
        RANKS);
    SCENE_EXPECT(*scene_struck() && !strstr(all->errors, "ktune:"));
    assert_int_equal(scene_count("tuned right"), 1);
    assert_int_equal(scene_count("cached right"), RANKS - 2);
    SCENE_EXPECT(strlen(all->output) == (RANKS - 1) * strlen("winner\n"));
}

const struct CMUnitTest rank_tests[] = {
    SCENE_TEST(one_rank_tunes_each_key_and_all_adopt_it),
    SCENE_TEST(ranks_apply_a_moved_cache_and_write_nothing),
    SCENE_TEST(a_job_ends_when_its_tuning_rank_is_killed),
    SCENE_TEST(another_process_takes_over_from_a_killed_one),
    {0},
};
