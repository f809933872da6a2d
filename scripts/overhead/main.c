/* Times launches through ktune and past it, in alternating batches, and prints nanoseconds a launch
 * as JSON. bench_overhead.py runs it. */
#include "policy/base/clock.h"
#include "scripts/overhead/sink.h"
#include "scripts/overhead/workload.h"

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define USAGE                                                                                      \
    "usage: overhead [-t THREADS] [-m MODULES] [-b BUFFERS] [-s SIZES] [-a] [-k] [-q] [-r] "       \
    "IMAGE plain|ruled|softmax"

#define MAX_THREADS 64
#define ROUNDS 1001

/* Short against a time slice, so that most batches keep their core. */
#define SWALLOWED_BATCH 1000

/* Too few to fill the driver's queue, where a launch would wait for the GPU. */
#define REAL_BATCH 100

struct lane {
    pthread_t thread;
    double bare_ns[ROUNDS];
    double ktune_ns[ROUNDS];
};

static struct workload workload;
static pthread_barrier_t start_line;
static bool is_real;

static double time_batch(PFN_cuLaunchKernel_v4000 launch, int round)
{
    int launches = is_real ? REAL_BATCH : SWALLOWED_BATCH;
    if (is_real)
        CHECK(cuCtxSynchronize());
    double started = clock_now_ms();
    workload_run(&workload, launch, (size_t)round * launches, launches);
    return (clock_now_ms() - started) * 1e6 / launches;
}

static void *run_lane(void *argument)
{
    struct lane *lane = argument;
    CHECK(cuCtxSetCurrent(workload.context));
    pthread_barrier_wait(&start_line);
    for (int round = 0; round < ROUNDS; round++) {
        lane->bare_ns[round] = time_batch(sink_entry(), round);
        lane->ktune_ns[round] = time_batch(cuLaunchKernel, round);
    }
    return NULL;
}

static int read_count(const char *text, int most)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > most)
        errx(2, "`%s` is not a number from 1 to %d", text, most);
    return (int)count;
}

static int read_arguments(int argc, char **argv, struct plan *plan)
{
    int threads = 1;
    *plan = (struct plan){.modules = 1, .buffers = 1, .sizes = 1};
    for (int flag; (flag = getopt(argc, argv, "t:m:b:s:akqr")) != -1;) {
        if (flag == '?')
            errx(2, USAGE);
        threads = flag == 't' ? read_count(optarg, MAX_THREADS) : threads;
        plan->modules = flag == 'm' ? read_count(optarg, 1000) : plan->modules;
        plan->buffers = flag == 'b' ? read_count(optarg, 1000) : plan->buffers;
        plan->sizes = flag == 's' ? read_count(optarg, WORKLOAD_MAX_SIZES) : plan->sizes;
        plan->in_turn |= flag == 'a';
        plan->as_kernels |= flag == 'k';
        plan->own_stream |= flag == 'q';
        is_real |= flag == 'r';
    }
    if (argc - optind != 2)
        errx(2, USAGE);
    if (is_real && plan->buffers * plan->sizes > 1)
        errx(2, "real launches have one size and one pair of buffers");
    plan->image = argv[optind];
    plan->kind = argv[optind + 1];
    return threads;
}

int main(int argc, char **argv)
{
    struct plan plan;
    int threads = read_arguments(argc, argv, &plan);
    workload_start(&workload, &plan);
    sink_swallow(!is_real);
    static struct lane lanes[MAX_THREADS];
    pthread_barrier_init(&start_line, NULL, (unsigned)threads);
    for (int i = 0; i < threads; i++)
        if (pthread_create(&lanes[i].thread, NULL, run_lane, &lanes[i]) != 0)
            errx(1, "cannot start a thread");
    for (int i = 0; i < threads; i++)
        pthread_join(lanes[i].thread, NULL);
    CHECK(cuCtxSynchronize());
    for (int i = 0; i < threads; i++)
        for (int round = 0; round < ROUNDS; round++)
            printf("{\"bare\": %.3f, \"ktune\": %.3f}\n", lanes[i].bare_ns[round],
                   lanes[i].ktune_ns[round]);
    return 0;
}
