/* usage: stress-app SCENARIO COUNT. It knows nothing of ktune, and checks its own results. */
#include "policy/base/clock.h"
#include "tests/stress/app/lane.h"
#include "tests/stress/app/racing.h"
#include "tests/stress/app/replaying.h"
#include "tests/stress/app/tracing.h"
#include "tests/stress/app/usage.h"
#include "tests/stress/probe/probe.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WARM_UP_ROUNDS 100
#define DROPPED_PER_REAL 9999
#define SOAK_KEYS 2
#define PAUSE_US 200

/* ktune looks for snapshots that it can free once a millisecond, during a launch. */
#define REAPING_US 2000

/* Prints what ran last, after `refused` for each launch that the driver refused. */
static void launch_some(long count)
{
    struct lane lane = lane_new();
    struct code code = lane_load();
    lane_finish(&lane);
    struct usage before = usage_now();
    while (lane.launches < count) {
        if (lane_try(&lane, code, 0) != CUDA_SUCCESS)
            printf("refused ");
        lane_finish(&lane);
        usleep(REAPING_US);
    }
    usage_expect_no_leak(before);
    puts(lane_finish(&lane) == MARK_WINNER ? "winner" : "original");
}

static void launch_until_winner(long tag)
{
    struct lane lane = lane_new();
    struct code code = lane_load();
    do {
        usleep(PAUSE_US);
        lane_launch(&lane, code, (int)tag);
    } while (lane_finish(&lane) != MARK_WINNER);
    puts("winner");
}

/* The log's first line tells how the tuning has ended. */
static void launch_until_decided(long tag)
{
    struct lane lane = lane_new();
    struct code code = lane_load();
    for (; !lane_count_logged("advance"); usleep(PAUSE_US)) {
        lane_launch(&lane, code, (int)tag);
        lane_finish(&lane);
    }
}

/* Its last launch is still under way when it returns. */
static void launch_for(long us)
{
    struct lane lane = lane_new();
    struct code code = lane_load();
    for (double end = clock_now_ms() + (double)us / 1e3; clock_now_ms() < end; usleep(PAUSE_US)) {
        lane_launch(&lane, code, 0);
        lane_finish(&lane);
    }
    lane_launch(&lane, code, 0);
}

static void launch_then_quit(long us)
{
    launch_for(us);
    _exit(0);
}

static void launch_then_die(long us)
{
    launch_for(us);
    raise(SIGKILL);
}

static void launch_then_reset(long us)
{
    launch_for(us);
    CHECK(cuDevicePrimaryCtxReset(0));
    launch_until_winner(0);
}

static void expect_winner(const struct lane *lane)
{
    if (lane_finish(lane) != MARK_WINNER)
        errx(1, "the winner did not run");
}

static void soak_launches(long count)
{
    struct lane lane = lane_new();
    struct code code = lane_load();
    for (int i = 0; i < WARM_UP_ROUNDS; i++)
        lane_launch(&lane, code, i % SOAK_KEYS);
    expect_winner(&lane);
    struct usage before = usage_now();
    for (long done = 0; done < count; done += DROPPED_PER_REAL + 1) {
        struct lane dropped = lane;
        probe_drop_launches(true);
        for (int i = 0; i < DROPPED_PER_REAL; i++)
            lane_launch(&dropped, code, i % SOAK_KEYS);
        probe_drop_launches(false);
        lane_launch(&lane, code, 0);
        expect_winner(&lane);
    }
    usage_expect_flat(before);
}

static void launch_one_by_one(struct lane *lane, struct code code, long count)
{
    for (long i = 0; i < count; i++) {
        lane_launch(lane, code, 0);
        lane_finish(lane);
    }
}

/* The kernels are so slow that every launch is sampled. */
static void soak_samples(long count)
{
    struct lane lane = lane_new();
    struct code code = lane_load();
    launch_one_by_one(&lane, code, WARM_UP_ROUNDS);
    struct usage before = usage_now();
    launch_one_by_one(&lane, code, count);
    usage_expect_flat(before);
    expect_winner(&lane);
}

static void reload(struct lane *lane, long count)
{
    for (long i = 0; i < count; i++) {
        struct code code = lane_load();
        lane_launch(lane, code, (int)(i % SOAK_KEYS));
        lane_launch(lane, code, (int)(i % SOAK_KEYS));
        expect_winner(lane);
        CHECK(cuModuleUnload(code.module));
    }
}

static void soak_modules(long count)
{
    struct lane lane = lane_new();
    reload(&lane, WARM_UP_ROUNDS);
    struct usage before = usage_now();
    reload(&lane, count);
    usage_expect_flat(before);
}

/* Launches each key of each kernel twice, and prints the bytes of heap in use. */
static void grow(long kernels, long keys)
{
    struct lane lane = lane_new();
    for (long kernel = 0; kernel < kernels; kernel++) {
        struct code code = lane_load();
        probe_drop_launches(true);
        for (long i = 0; i < 2 * keys; i++)
            lane_launch(&lane, code, (int)(i % keys));
        probe_drop_launches(false);
    }
    printf("%ld\n", usage_now().heap_bytes);
}

static void grow_kernels(long count)
{
    grow(count, 1);
}

static void grow_keys(long count)
{
    grow(1, count);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long count);
    } scenarios[] = {
        {"launch", launch_some},
        {"until-winner", launch_until_winner},
        {"until-decided", launch_until_decided},
        {"then-exit", launch_for},
        {"then-quit", launch_then_quit},
        {"then-die", launch_then_die},
        {"then-reset", launch_then_reset},
        {"race", racing_run},
        {"race-audits", racing_run_until_audited},
        {"replay", replaying_run},
        {"race-graphs", replaying_race},
        {"soak-graphs", replaying_soak},
        {"soak-launches", soak_launches},
        {"soak-samples", soak_samples},
        {"soak-modules", soak_modules},
        {"kernels", grow_kernels},
        {"keys", grow_keys},
        {"within-fork", racing_run_within_fork},
        {"trace-exit", tracing_then_exit},
        {"trace-die", tracing_then_die},
        {"trace-bereft", tracing_bereft},
        {"trace-reaping", tracing_reaping},
        {"trace-threads", tracing_threads},
        {"trace-forked", tracing_forked},
    };
    for (size_t i = 0; argc == 3 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run(strtol(argv[2], NULL, 10));
            return 0;
        }
    }
    errx(2, "usage: stress-app SCENARIO COUNT");
}
