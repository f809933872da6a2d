#include "tests/stress/app/tracing.h"

#include "tests/stress/app/lane.h"
#include "tests/stress/probe/probe.h"

#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 8
#define FIRST_SERIES 2
#define POLL_US 5000

/* Enough for ktune to start the trace writer. */
#define FIRST_LAUNCHES 1000

static struct lane lane;
static struct code code;
static CUresult expected = CUDA_SUCCESS;

static void launch_range(unsigned series, long first, long last)
{
    int tag = 0;
    probe_drop_launches(true);
    for (long i = first; i <= last; i++)
        if (cuLaunchKernel(code.function, (unsigned)i, series, 1, THREADS, 1, 1, 0, lane.stream,
                           (void *[]){&lane.x, &lane.seen, &tag}, NULL) != expected)
            errx(1, "launch %ld gave another result than %d", i, expected);
    probe_drop_launches(false);
}

/* The inode of the trace's shared memory in that list of mappings, or 0. */
static unsigned long find_memory(const char *maps)
{
    FILE *file = fopen(maps, "re");
    char line[512];
    char inode[32] = "0";
    while (file && fgets(line, sizeof line, file))
        if (strstr(line, "memfd:ktune-trace"))
            sscanf(line, "%*s %*s %*s %*s %31s", inode);
    if (file)
        fclose(file);
    return strtoul(inode, NULL, 10);
}

/* Only the process that shares this one's memory counts, since other tests may be running. */
static pid_t await_writer(void)
{
    unsigned long memory = find_memory("/proc/self/maps");
    if (!memory)
        errx(1, "the trace has no shared memory");
    pid_t writer = 0;
    while (!writer) {
        glob_t lists = {0};
        glob("/proc/[0-9]*/maps", 0, NULL, &lists);
        for (size_t i = 0; i < lists.gl_pathc; i++) {
            pid_t process = (pid_t)strtol(lists.gl_pathv[i] + strlen("/proc/"), NULL, 10);
            if (process != getpid() && find_memory(lists.gl_pathv[i]) == memory)
                writer = process;
        }
        globfree(&lists);
        usleep(POLL_US);
    }
    return writer;
}

static void prepare(void)
{
    lane = lane_new();
    code = lane_load();
    lane_launch(&lane, code, 0);
}

/* The trace writer must not keep a pipe of the application's open. */
static pid_t begin_series(unsigned series)
{
    int ends[2];
    char byte;
    if (pipe(ends) < 0)
        err(1, "pipe");
    launch_range(series, 1, FIRST_LAUNCHES);
    pid_t writer = await_writer();
    if (close(ends[1]) < 0 || read(ends[0], &byte, 1) != 0 || close(ends[0]) < 0)
        err(1, "the pipe did not end");
    return writer;
}

static void run_series(unsigned series, long count)
{
    begin_series(series);
    launch_range(series, FIRST_LAUNCHES + 1, count);
}

void tracing_then_exit(long count)
{
    prepare();
    run_series(FIRST_SERIES, count);
    lane_launch(&lane, code, 0);
    lane_finish(&lane);
}

void tracing_then_die(long count)
{
    prepare();
    run_series(FIRST_SERIES, count);
    raise(SIGKILL);
}

void tracing_bereft(long count)
{
    prepare();
    kill(begin_series(FIRST_SERIES), SIGKILL);
    launch_range(FIRST_SERIES, FIRST_LAUNCHES + 1, count - 1);
    lane_launch(&lane, code, 1);
    launch_range(FIRST_SERIES, count, count);
}

void tracing_reaping(long count)
{
    prepare();
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        err(1, "prctl");
    launch_range(FIRST_SERIES, 1, count);
    if (wait(NULL) >= 0 || errno != ECHILD)
        errx(1, "the application has a child");
}

static void *run_thread(void *count)
{
    static atomic_uint series = FIRST_SERIES;
    CUcontext context;
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    unsigned own = series++;
    launch_range(own, 1, FIRST_LAUNCHES);
    while (!find_memory("/proc/self/maps"))
        usleep(POLL_US);
    await_writer();
    launch_range(own, FIRST_LAUNCHES + 1, *(long *)count);
    return NULL;
}

void tracing_threads(long count)
{
    prepare();
    pthread_t threads[TRACING_THREADS];
    for (int i = 0; i < TRACING_THREADS; i++)
        if (pthread_create(&threads[i], NULL, run_thread, &count) != 0)
            errx(1, "cannot start a thread");
    for (int i = 0; i < TRACING_THREADS; i++)
        pthread_join(threads[i], NULL);
}

void tracing_forked(long count)
{
    prepare();
    run_series(FIRST_SERIES, count);
    pid_t child = fork();
    if (!child) {
        expected = CUDA_ERROR_NOT_INITIALIZED;
        run_series(FIRST_SERIES + 1, count);
        _exit(0);
    }
    launch_range(FIRST_SERIES + 2, 1, count);
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        errx(1, "the child failed");
}
