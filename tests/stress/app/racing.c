#include "tests/stress/app/racing.h"

#include "tests/stress/app/lane.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LAUNCHERS 4
#define RELOADERS 2
#define PAUSE_US 2000
#define DESCRIPTOR_LIMIT 64

/* A child needs no time at all. One that waits for a thread of its parent needs a minute, or more.
 */
#define CHILD_LIMIT_S 30

/* TSan leaves its own allocator's locks as they were at the fork. */
#ifdef __SANITIZE_THREAD__
#define CHILD_MAY_ALLOCATE false
#else
#define CHILD_MAY_ALLOCATE true
#endif

static struct code shared;
static long key_count;
static long wanted_audits;
static pthread_barrier_t meeting;
static atomic_int launchers_left = LAUNCHERS;
static long snapshot_delay_ms;
static atomic_bool child_has_ended;

static void launch_until_audited(struct lane *lane)
{
    while (lane_count_logged("found the winner right") < wanted_audits) {
        for (int tag = 0; tag < key_count; tag++)
            lane_launch(lane, shared, tag);
        lane_finish(lane);
        usleep(PAUSE_US);
    }
}

/* Whichever thread tunes a key, all must come to run its winner. */
static void *launch_each_key(void *unused)
{
    struct lane lane = lane_new();
    for (int tag = 0; tag < key_count; tag++) {
        pthread_barrier_wait(&meeting);
        for (lane_launch(&lane, shared, tag); lane_finish(&lane) != MARK_WINNER;
             lane_launch(&lane, shared, tag))
            usleep(PAUSE_US);
    }
    launch_until_audited(&lane);
    launchers_left--;
    return unused;
}

/* The handles that one thread gives up come back to the other. */
static void *reload(void *unused)
{
    struct lane lane = lane_new();
    for (long round = 0; launchers_left; round++) {
        struct code code = lane_load();
        lane_launch(&lane, code, (int)(round % key_count));
        lane_finish(&lane);
        CHECK(cuModuleUnload(code.module));
        usleep(PAUSE_US);
    }
    return unused;
}

/* The application itself has no socket and no lock. */
static bool holds_descriptor(const char *kind)
{
    for (int descriptor = STDERR_FILENO + 1; descriptor < DESCRIPTOR_LIMIT; descriptor++) {
        char path[32], target[PATH_MAX] = "";
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, kind))
            return true;
    }
    return false;
}

/* As exit handlers do. The driver refuses it all, but ktune is in the way and must not wait. */
static _Noreturn void clean_up_in_child(struct lane *lane)
{
    alarm(CHILD_LIMIT_S);
    if (holds_descriptor("socket:") || holds_descriptor(".lock"))
        errx(1, "a forked child holds a socket or a lock of ktune's");
    if (!CHILD_MAY_ALLOCATE)
        _exit(0);
    bool refused = lane_try(lane, shared, -1) && cuMemUnmap(lane->x, 1) &&
                   cuModuleUnload(shared.module) && cuDevicePrimaryCtxRelease(0);
    _exit(!refused);
}

static void fork_once(struct lane *lane)
{
    pid_t child = fork();
    if (child == 0)
        clean_up_in_child(lane);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        errx(1, "a forked child ended with wait status %d", status);
}

static struct lane prepare(void)
{
    closefrom(STDERR_FILENO + 1);
    struct lane lane = lane_new();
    shared = lane_load();
    return lane;
}

void racing_run(long keys)
{
    struct lane lane = prepare();
    key_count = keys;
    pthread_barrier_init(&meeting, NULL, LAUNCHERS);
    pthread_t threads[LAUNCHERS + RELOADERS];
    for (int i = 0; i < LAUNCHERS + RELOADERS; i++)
        if (pthread_create(&threads[i], NULL, i < LAUNCHERS ? launch_each_key : reload, NULL) != 0)
            errx(1, "cannot start a thread");
    for (; launchers_left; usleep(PAUSE_US))
        fork_once(&lane);
    for (int i = 0; i < LAUNCHERS + RELOADERS; i++)
        pthread_join(threads[i], NULL);
}

void racing_run_until_audited(long keys)
{
    wanted_audits = keys;
    racing_run(keys);
}

static void await_child(void *unused)
{
    (void)unused;
    while (!child_has_ended)
        usleep(PAUSE_US);
}

/* The snapshot's copies are stuck behind the host function. */
static void *launch_behind_child(void *unused)
{
    struct lane lane = lane_new();
    CHECK(cuLaunchHostFunc(lane.stream, await_child, NULL));
    pthread_barrier_wait(&meeting);
    lane_launch(&lane, shared, 0);
    lane_finish(&lane);
    return unused;
}

/* Another library's fork handler, which takes its time. */
static void let_tuning_begin(void)
{
    pthread_barrier_wait(&meeting);
    while (!holds_descriptor(".lock"))
        usleep(PAUSE_US);
    usleep(snapshot_delay_ms * 1000);
}

void racing_run_within_fork(long delay_ms)
{
    struct lane lane = prepare();
    snapshot_delay_ms = delay_ms;
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_t launcher;
    if (pthread_atfork(let_tuning_begin, NULL, NULL) != 0 ||
        pthread_create(&launcher, NULL, launch_behind_child, NULL) != 0)
        errx(1, "cannot start a thread");
    fork_once(&lane);
    child_has_ended = true;
    pthread_join(launcher, NULL);
}
