/* A driver call fails, or a process dies, at each point of a tuning. */
#include "tests/stress/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KILLS 200
#define MOST_DELAY_US 1000

/* A tuning has at least so many calls. The sweeps check that, and the kills rely on it. */
#define APPLICATION_CALLS 60
#define WORKER_CALLS 200

static const struct child *run_struck(const char *place, long call, const char *action,
                                      long delay_us)
{
    scene_reset();
    return scene_run("KTUNE_TRACE= PROBE_IN=%s PROBE_AT=%ld PROBE_DO=%s PROBE_DELAY_US=%ld %s",
                     place, call, action, delay_us, SCENE_APP " launch 3");
}

/* The application checks its sums, descriptors and device memory; the runner its processes. */
static void fail_each_call(const char *place, long least_calls)
{
    for (long call = 1;; call++) {
        const struct child *run = run_struck(place, call, "fail", 0);
        SCENE_EXPECT(run->status == 0);
        bool is_own_launch =
            strcmp(place, "application") == 0 && text_after(scene_struck(), "cuLaunchKernel");
        SCENE_EXPECT(is_own_launch || !strstr(run->output, "refused"));
        scene_expect_no_other_decision();
        if (!*scene_struck()) {
            print_message("%ld calls failed in turn\n", call - 1);
            SCENE_EXPECT(call > least_calls && strcmp(run->output, "winner\n") == 0);
            return;
        }
    }
}

static void each_call_fails_in_the_application(void **state)
{
    (void)state;
    fail_each_call("application", APPLICATION_CALLS);
}

static void each_call_fails_in_the_worker(void **state)
{
    (void)state;
    fail_each_call("worker", WORKER_CALLS);
}

/* A replay must run once and have its updates, whichever graph is launched for it. */
static void each_call_fails_around_a_graph(void **state)
{
    (void)state;
    for (long call = 1;; call++) {
        scene_reset();
        const struct child *run =
            scene_run("KTUNE_TRACE= PROBE_IN=application PROBE_AT=%ld PROBE_DO=fail "
                      "PROBE_DELAY_US=0 " SCENE_APP " replay 3",
                      call);
        bool keeps_event = text_after(scene_struck(), "cuEventDestroy") &&
                           strstr(run->errors, "1 more objects of the driver");
        SCENE_EXPECT(run->status == 0 || keeps_event);
        SCENE_EXPECT(text_after(scene_struck(), "cuGraph") || !strstr(run->output, "refused"));
        scene_expect_no_other_decision();
        if (!*scene_struck()) {
            print_message("%ld calls failed in turn\n", call - 1);
            SCENE_EXPECT(call > APPLICATION_CALLS && strcmp(run->output, "winner\n") == 0);
            return;
        }
    }
}

static void graphs_that_are_replaced_leave_nothing_behind(void **state)
{
    (void)state;
    SCENE_EXPECT(scene_run("KTUNE_TRACE= " SCENE_APP " soak-graphs 200")->status == 0);
}

static void processes_are_killed_at_random_moments(void **state)
{
    (void)state;
    static const struct {
        const char *place;
        long calls;
        const char *victim;
        int status;
    } ways[] = {
        {"application", APPLICATION_CALLS, "itself", SCENE_KILLED},
        {"worker", WORKER_CALLS, "application", SCENE_KILLED},
        {"worker", WORKER_CALLS, "supervisor", 0},
        {"worker", WORKER_CALLS, "itself", 0},
    };
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < KILLS; i++) {
        size_t way = i % (sizeof ways / sizeof *ways);
        long call = 1 + nrand48(seed) % ways[way].calls;
        const struct child *run =
            run_struck(ways[way].place, call, ways[way].victim, nrand48(seed) % MOST_DELAY_US);
        SCENE_EXPECT(*scene_struck() && run->status == ways[way].status);
        scene_expect_no_other_decision();
        scene_expect_recovery();
    }
}

const struct CMUnitTest failure_tests[] = {
    SCENE_TEST(each_call_fails_in_the_application),
    SCENE_TEST(each_call_fails_in_the_worker),
    SCENE_TEST(each_call_fails_around_a_graph),
    SCENE_TEST(graphs_that_are_replaced_leave_nothing_behind),
    SCENE_TEST(processes_are_killed_at_random_moments),
    {0},
};
