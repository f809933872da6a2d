/* Steps with graphs, threads, and other work on the GPU. */
#include "tests/preload/app/app.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define THREADS 8
#define NEIGHBOUR_WORDS (1 << 18)
#define PAUSE_US 200
#define GIVING_BACK_POLLS 2000

static struct {
    CUstream stream;
    CUdeviceptr counter;
    volatile int *copy, *stop;
    int bumps;
    pthread_t thread;
    bool has_thread;
} poller;

static pthread_barrier_t meeting;

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0)
        errx(1, "cannot start a thread");
    return thread;
}

static void replay(CUgraph graph, CUstream stream, int times)
{
    CUgraphExec instance;
    CUDA(cuGraphInstantiateWithFlags, &instance, graph, 0);
    for (int i = 0; i < times; i++)
        CUDA(cuGraphLaunch, instance, stream);
    CUDA(cuStreamSynchronize, stream);
}

static void increment_in_graph(const char *argument)
{
    (void)argument;
    struct increment operands = increment_new();
    CUgraph graph;
    context_function("increment");
    CUDA(cuStreamBeginCapture, app.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    increment_launch(&operands);
    CUDA(cuStreamEndCapture, app.stream, &graph);
    replay(graph, app.stream, 3);
    increment_expect(&operands, 3);
}

static void *capture_between_meetings(void *word)
{
    CUDA(cuCtxSetCurrent, app.context);
    CUstream stream = context_new_stream();
    CUgraph graph;
    CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    CUDA(cuMemsetD32Async, *(CUdeviceptr *)word, 0, 1, stream);
    CUDA(cuStreamEndCapture, stream, &graph);
    replay(graph, stream, 1);
    return NULL;
}

static struct {
    pthread_t thread;
    CUdeviceptr word;
} capturer;

void open_capture(const char *argument)
{
    (void)argument;
    capturer.word = memory_new(1, (struct ramp){1, 0});
    context_function("increment");
    pthread_barrier_init(&meeting, NULL, 2);
    capturer.thread = start_thread(capture_between_meetings, &capturer.word);
    pthread_barrier_wait(&meeting);
}

void close_capture(const char *argument)
{
    (void)argument;
    pthread_barrier_wait(&meeting);
    pthread_join(capturer.thread, NULL);
    memory_expect(capturer.word, 1, (struct ramp){0, 0}, 0);
}

static void increment_beside_capture(const char *argument)
{
    struct increment operands = increment_new();
    open_capture(argument);
    increment_launch(&operands);
    close_capture(argument);
    increment_expect(&operands, 1);
}

struct neighbour {
    CUdeviceptr words;
    atomic_int written;
    atomic_bool stop;
};

static void *zero_word_by_word(void *argument)
{
    struct neighbour *neighbour = argument;
    CUDA(cuCtxSetCurrent, app.context);
    CUstream stream = context_new_stream();
    for (; !neighbour->stop && neighbour->written < NEIGHBOUR_WORDS; neighbour->written++) {
        CUDA(cuMemsetD32Async, neighbour->words + neighbour->written * sizeof(float), 0, 1, stream);
        CUDA(cuStreamSynchronize, stream);
        usleep(PAUSE_US);
    }
    return NULL;
}

static void increment_beside_writer(const char *argument)
{
    (void)argument;
    static float words[NEIGHBOUR_WORDS];
    struct increment operands = increment_new();
    struct neighbour neighbour = {.words = memory_new(NEIGHBOUR_WORDS, (struct ramp){1, 0})};
    pthread_t thread = start_thread(zero_word_by_word, &neighbour);
    while (!neighbour.written)
        usleep(PAUSE_US);
    increment_launch(&operands);
    neighbour.stop = true;
    pthread_join(thread, NULL);
    memory_read(words, neighbour.words, sizeof words);
    for (int i = 0; i < NEIGHBOUR_WORDS; i++)
        if (words[i] != (float)(i >= neighbour.written))
            errx(1, "word %d is %g, after %d were zeroed", i, words[i], neighbour.written);
    increment_expect(&operands, 1);
}

/* The stream goes on only once the launch call has returned. */
static void increment_behind_gate(const char *argument)
{
    (void)argument;
    struct increment operands = increment_new();
    volatile int *gate = memory_new_pinned();
    context_function("increment");
    CUDA(cuStreamWaitValue32, app.stream, (CUdeviceptr)gate, 1, CU_STREAM_WAIT_VALUE_EQ);
    increment_launch(&operands);
    __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
    increment_expect(&operands, 1);
}

static void *unmap_soon(void *chunk)
{
    CUDA(cuCtxSetCurrent, app.context);
    usleep(100000);
    CUDA(cuMemUnmap, (CUdeviceptr)chunk, CHUNK_BYTES);
    return NULL;
}

static void *open_later(void *gate)
{
    usleep(400000);
    __atomic_store_n((int *)gate, 1, __ATOMIC_RELEASE);
    return NULL;
}

/* x lies in one chunk of a reservation. The next goes away while the launch is still queued. */
static void increment_beside_unmapping(const char *argument)
{
    (void)argument;
    struct increment operands = increment_new();
    operands.x = memory_new_chunks(CU_MEM_LOCATION_TYPE_DEVICE);
    CUDA(cuMemsetD32Async, operands.x, 0, app.n, app.stream);
    volatile int *gate = memory_new_pinned();
    context_function("increment");
    CUDA(cuStreamWaitValue32, app.stream, (CUdeviceptr)gate, 1, CU_STREAM_WAIT_VALUE_EQ);
    pthread_t threads[] = {start_thread(unmap_soon, (void *)(operands.x + CHUNK_BYTES)),
                           start_thread(open_later, (void *)gate)};
    increment_launch(&operands);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    float first;
    memory_read(&first, operands.x, sizeof first);
    printf("%g ", first);
}

static CUdeviceptr given_up;

/* The launch has a pointer to memory that it never touches. That goes away while the stream waits:
 * by unmap, free or free-async. */
static void give_up_behind_gate(const char *way)
{
    struct increment operands = increment_new();
    CUstream other = context_new_stream();
    int none = 0;
    if (strcmp(way, "unmap") == 0)
        given_up = memory_new_chunks(CU_MEM_LOCATION_TYPE_DEVICE);
    else
        CUDA(cuMemAllocAsync, &given_up, 2 * CHUNK_BYTES, other);
    CUDA(cuStreamSynchronize, other);
    volatile int *gate = memory_new_pinned();
    context_function("increment");
    CUDA(cuStreamWaitValue32, app.stream, (CUdeviceptr)gate, 1, CU_STREAM_WAIT_VALUE_EQ);
    launch("increment", (void *[]){&given_up, &none, &operands.seen},
           (size_t[]){sizeof given_up, sizeof none, sizeof given_up, 0});
    if (strcmp(way, "unmap") == 0)
        CUDA(cuMemUnmap, given_up + CHUNK_BYTES, CHUNK_BYTES);
    else if (strcmp(way, "free") == 0)
        CUDA(cuMemFree, given_up);
    else
        CUDA(cuMemFreeAsync, given_up, other);
    CUDA(cuStreamSynchronize, other);
    __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
    increment_expect(&operands, 0);
}

/* Allocates a word at a time, until the driver has forgotten that memory. */
static void expect_given_back(const char *argument)
{
    (void)argument;
    CUdeviceptr word;
    for (int polls = 0; cuda.cuMemGetAddressRange(&word, NULL, given_up) == CUDA_SUCCESS; polls++) {
        if (polls == GIVING_BACK_POLLS)
            errx(1, "the freed memory is still there");
        CUDA(cuMemAlloc, &word, sizeof word);
        usleep(10 * PAUSE_US);
    }
}

struct share {
    struct increment operands;
    CUfunction function;
};

static void *increment_at_meeting(void *argument)
{
    struct share *share = argument;
    CUDA(cuCtxSetCurrent, app.context);
    CUstream stream = context_new_stream();
    void *arguments[] = {&share->operands.x, &app.n, &share->operands.seen};
    pthread_barrier_wait(&meeting);
    CUDA(cuLaunchKernel, share->function, app.n / 64, 1, 1, 64, 1, 1, 0, stream, arguments, NULL);
    CUDA(cuStreamSynchronize, stream);
    return NULL;
}

static void increment_in_threads(const char *argument)
{
    (void)argument;
    struct share shares[THREADS];
    pthread_t threads[THREADS];
    pthread_barrier_init(&meeting, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        shares[i] = (struct share){increment_new(), context_function("increment")};
        threads[i] = start_thread(increment_at_meeting, &shares[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        memory_expect(shares[i].operands.x, app.n, (struct ramp){1, 1}, 0);
    }
}

static void launch_announce(CUdeviceptr x, int n)
{
    int notify = 1;
    launch("announce", (void *[]){&x, &n, &poller.counter, &notify},
           (size_t[]){sizeof x, sizeof n, sizeof x, sizeof notify, 0});
}

/* Whatever will run beside the poller is loaded first, since loading waits for running kernels.
 * For the same reason `announce` has an empty first launch, which sets up its printing. */
static void prepare_poller(void)
{
    poller.stream = context_new_stream();
    poller.counter = memory_new(1, (struct ramp){0, 0});
    poller.copy = memory_new_pinned();
    poller.stop = memory_new_pinned();
    CUfunction function = context_function("increment");
    if (app.as_kernel)
        CUDA(cuKernelGetFunction, &function, (CUkernel)function);
    CUDA(cuFuncLoad, function);
}

static void launch_poller(CUstream stream)
{
    CUDA(cuLaunchKernel, context_function("mirror"), 1, 1, 1, 1, 1, 1, 0, stream,
         (void *[]){&poller.counter, (void *)&poller.copy, (void *)&poller.stop}, NULL);
}

static void await_poller(void)
{
    while (*poller.copy != 0)
        usleep(PAUSE_US);
}

static void start_poller(const char *argument)
{
    (void)argument;
    prepare_poller();
    launch_announce(poller.counter, 0);
    CUDA(cuStreamSynchronize, app.stream);
    *poller.copy = -1;
    launch_poller(poller.stream);
    await_poller();
}

static void *launch_and_await_poller(void *unused)
{
    CUDA(cuCtxSetCurrent, app.context);
    launch_poller(poller.stream);
    CUDA(cuStreamSynchronize, poller.stream);
    return unused;
}

/* The poller first runs to its end on the application's stream, which makes it a known kernel. It
 * then starts on its own stream, by a `launch`, by a `graph`, from another `thread`, or in a new
 * `context`. A `value` for which that stream waits takes its place. With `here` as well, the stream
 * is the application's. */
static void restart_poller(const char *how)
{
    prepare_poller();
    *poller.stop = 1;
    launch_poller(app.stream);
    CUDA(cuStreamSynchronize, app.stream);
    if (strcmp(how, "context") == 0) {
        context_create("");
        prepare_poller();
    }
    if (strstr(how, "here"))
        poller.stream = app.stream;
    *poller.stop = 0;
    *poller.copy = -1;
    if (strstr(how, "value")) {
        CUDA(cuStreamWaitValue32, poller.stream, (CUdeviceptr)poller.stop, 1,
             CU_STREAM_WAIT_VALUE_GEQ);
        return;
    }
    if (strcmp(how, "graph") == 0) {
        CUgraph graph;
        CUgraphExec instance;
        CUDA(cuStreamBeginCapture, app.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        launch_poller(app.stream);
        CUDA(cuStreamEndCapture, app.stream, &graph);
        CUDA(cuGraphInstantiateWithFlags, &instance, graph, 0);
        CUDA(cuGraphLaunch, instance, poller.stream);
    } else if (strcmp(how, "thread") == 0) {
        poller.thread = start_thread(launch_and_await_poller, NULL);
        poller.has_thread = true;
    } else {
        launch_poller(poller.stream);
    }
    await_poller();
}

static void announce(const char *argument)
{
    (void)argument;
    CUdeviceptr x = memory_new(app.n, (struct ramp){0, 1});
    launch_announce(x, app.n);
    memory_expect(x, app.n, (struct ramp){1, 1}, 0);
    int counted;
    memory_read(&counted, poller.counter, sizeof counted);
    if (counted != ++poller.bumps)
        errx(1, "the counter is %d after %d launches", counted, poller.bumps);
    while (*poller.copy != counted)
        usleep(PAUSE_US);
}

/* It does not wait for what is queued behind the poller. */
static void release_poller(const char *argument)
{
    (void)argument;
    __atomic_store_n(poller.stop, 1, __ATOMIC_RELEASE);
}

static void stop_poller(const char *argument)
{
    release_poller(argument);
    CUDA(cuStreamSynchronize, poller.stream);
    if (poller.has_thread)
        pthread_join(poller.thread, NULL);
    poller.has_thread = false;
}

/* The launch's mark is what ends the poller, as a producer's flag ends a consumer. */
static void increment_for_poller(const char *argument)
{
    (void)argument;
    struct increment operands = increment_new();
    operands.seen = (CUdeviceptr)poller.stop;
    increment_launch(&operands);
    increment_expect(&operands, 1);
}

/* The poller follows the increment in one graph, and ends only once its launch has returned. */
static void increment_in_graph_with_poller(const char *argument)
{
    prepare_poller();
    struct increment operands = increment_new();
    CUgraph graph;
    CUgraphExec instance;
    CUDA(cuStreamBeginCapture, app.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    increment_launch(&operands);
    launch_poller(app.stream);
    CUDA(cuStreamEndCapture, app.stream, &graph);
    CUDA(cuGraphInstantiateWithFlags, &instance, graph, 0);
    for (int i = 0; i < 2; i++) {
        *poller.stop = 0;
        CUDA(cuGraphLaunch, instance, app.stream);
        release_poller(argument);
        CUDA(cuStreamSynchronize, app.stream);
    }
    increment_expect(&operands, 2);
}

const struct step concurrent_steps[] = {
    {"graph-with-poller", increment_in_graph_with_poller},
    {"graph", increment_in_graph},
    {"beside-capture", increment_beside_capture},
    {"open-capture", open_capture},
    {"close-capture", close_capture},
    {"beside-writer", increment_beside_writer},
    {"beside-unmapping", increment_beside_unmapping},
    {"behind-gate", increment_behind_gate},
    {"give-up-behind-gate", give_up_behind_gate},
    {"given-back", expect_given_back},
    {"threads", increment_in_threads},
    {"start-poller", start_poller},
    {"restart-poller", restart_poller},
    {"announce", announce},
    {"feed-poller", increment_for_poller},
    {"stop-poller", stop_poller},
    {"release-poller", release_poller},
    {0},
};
