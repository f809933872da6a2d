#include "tests/stress/app/replaying.h"

#include "tests/stress/app/lane.h"
#include "tests/stress/app/usage.h"
#include "tests/stress/probe/probe.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define THREADS 4
#define REPLAYS 3
#define WARM_UP_GRAPHS 100
#define REAPING_US 2000

/* The application repeats a call that the driver refuses. */
#define REPEAT(call)                                                                               \
    for (CUresult result = CUDA_ERROR_UNKNOWN; result != CUDA_SUCCESS;) {                          \
        probe_watch(true);                                                                         \
        result = (call);                                                                           \
        probe_watch(false);                                                                        \
        if (result != CUDA_SUCCESS)                                                                \
            printf("refused ");                                                                    \
    }

static struct code code;

static CUgraph capture(struct lane lane)
{
    CUgraph graph;
    int tag = 0;
    CHECK(cuStreamBeginCapture(lane.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    CHECK(cuLaunchKernel(code.function, 1, 1, 1, 8, 1, 1, 0, lane.stream,
                         (void *[]){&lane.x, &lane.seen, &tag}, NULL));
    CHECK(cuStreamEndCapture(lane.stream, &graph));
    return graph;
}

static void replay(struct lane *lane, CUgraphExec executable, long count, unsigned pause_us)
{
    for (long i = 0; i < count; i++) {
        REPEAT(cuGraphLaunch(executable, lane->stream));
        lane->launches++;
        lane_finish(lane);
        usleep(pause_us);
    }
}

/* The node first gets another lane's buffer, and then its own again. A lost update shows in both.
 */
static void use_graph(struct lane *lane, struct lane *other, long count, unsigned pause_us)
{
    CUgraph graph = capture(*lane);
    CUgraph other_graph = capture(*other);
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUgraphExec executable;
    CHECK(cuGraphGetNodes(graph, &node, &(size_t){1}));
    CHECK(cuGraphKernelNodeGetParams(node, &kernel));
    REPEAT(cuGraphInstantiate(&executable, graph, 0));
    replay(lane, executable, count, pause_us);
    REPEAT(cuGraphExecUpdate(executable, other_graph, &(CUgraphExecUpdateResultInfo){0}));
    replay(other, executable, 2, pause_us);
    REPEAT(cuGraphExecKernelNodeSetParams(executable, node, &kernel));
    replay(lane, executable, 2, pause_us);
    REPEAT(cuGraphExecDestroy(executable));
    CHECK(cuGraphDestroy(graph));
    CHECK(cuGraphDestroy(other_graph));
}

void replaying_run(long count)
{
    struct lane lane = lane_new();
    struct lane other = lane_new();
    code = lane_load();
    lane_finish(&lane);
    lane_finish(&other);
    struct usage before = usage_now();
    use_graph(&lane, &other, count, REAPING_US);
    lane_finish(&other);
    puts(lane_finish(&lane) == MARK_WINNER ? "winner" : "original");
    usage_expect_no_leak(before);
}

static void *use_graphs(void *count)
{
    struct lane lane = lane_new();
    struct lane other = lane_new();
    for (long i = 0; i < *(long *)count; i++)
        use_graph(&lane, &other, REPLAYS, 0);
    return NULL;
}

void replaying_race(long count)
{
    lane_new();
    code = lane_load();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, use_graphs, &count) != 0)
            errx(1, "cannot start a thread");
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

void replaying_soak(long count)
{
    struct lane lane = lane_new();
    struct lane other = lane_new();
    code = lane_load();
    for (int i = 0; i < WARM_UP_GRAPHS; i++)
        use_graph(&lane, &other, REPLAYS, 0);
    struct usage before = usage_now();
    for (long i = 0; i < count; i++)
        use_graph(&lane, &other, REPLAYS, 0);
    usage_expect_flat(before);
}
