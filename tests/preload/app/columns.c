/* Steps that add a matrix's column sums to a vector. The numbers are rounded, and the first
 * column's cancel. */
#include "tests/preload/app/app.h"

#include <math.h>
#include <unistd.h>

#define MOST_ROWS 64
#define COLS 128
#define THREADS 4
#define ROUNDS 20
#define GRAPHS 4

/* Time for a tuner in the background, or for the driver to let go of a graph. */
#define PAUSE_US 20000

/* Of the largest sum. */
#define MOST_ERROR 1e-4

static int rows = MOST_ROWS;

struct columns {
    CUdeviceptr sums; /* It has one element more, which no kernel touches. */
    CUdeviceptr x;
    double exact[COLS];
};

static struct columns columns_new(double scale)
{
    float x[MOST_ROWS][COLS] = {0};
    struct columns columns = {.sums = memory_new(COLS + 1, (struct ramp){0, 0}),
                              .x = memory_new(MOST_ROWS * COLS, (struct ramp){0, 0})};
    for (int row = 0; row < rows; row++) {
        for (int col = 0; col < COLS; col++) {
            bool cancels = row == rows - 1 && col == 0;
            x[row][col] = (float)(cancels ? -columns.exact[0] : scale * sin(row * row + col));
            columns.exact[col] += x[row][col];
        }
    }
    memory_write(columns.x, x, sizeof x);
    return columns;
}

static void columns_launch(struct columns *columns, CUstream stream)
{
    int cols = COLS;
    const char *name = app.kernel ? app.kernel : "columns";
    app_check(launch_try(
                  name, stream, COLS, (void *[]){&columns->sums, &columns->x, &rows, &cols},
                  (size_t[]){sizeof columns->sums, sizeof columns->x, sizeof rows, sizeof cols, 0}),
              name);
}

static void columns_expect(const struct columns *columns, int times)
{
    float sums[COLS];
    memory_read(sums, columns->sums, sizeof sums);
    double largest = 0;
    for (int col = 0; col < COLS; col++)
        largest = fmax(largest, fabs(times * columns->exact[col]));
    for (int col = 0; col < COLS; col++)
        if (!(fabs(sums[col] - times * columns->exact[col]) <= MOST_ERROR * largest))
            errx(1, "sum %d is %g and should be %g", col, sums[col], times * columns->exact[col]);
}

/* The argument is the size of the numbers. */
static void sum_columns(const char *argument)
{
    struct columns columns = columns_new(*argument ? strtod(argument, NULL) : 1);
    columns_launch(&columns, app.stream);
    columns_expect(&columns, 1);
}

static void sum_beside_leftover(const char *argument)
{
    (void)argument;
    struct columns columns = columns_new(1);
    memory_write(columns.sums + COLS * sizeof(float), &(float){1e30F}, sizeof(float));
    columns_launch(&columns, app.stream);
    columns_expect(&columns, 1);
}

static void choose_rows(const char *argument)
{
    rows = app_number(argument, MOST_ROWS);
}

static void sum_until_logged(const char *pattern)
{
    struct columns columns = columns_new(1);
    while (!loop_is_logged(pattern)) {
        CUDA(cuMemsetD32Async, columns.sums, 0, COLS, app.stream);
        for (int i = 0; i < ROUNDS; i++)
            columns_launch(&columns, app.stream);
        columns_expect(&columns, ROUNDS);
        usleep(PAUSE_US);
    }
}

struct share {
    struct columns columns;
    CUfunction function;
    CUstream stream;
};

static void *sum_repeatedly(void *argument)
{
    struct share *share = argument;
    CUDA(cuCtxSetCurrent, app.context);
    void *arguments[] = {&share->columns.sums, &share->columns.x, &rows, &(int){COLS}};
    for (int i = 0; i < ROUNDS; i++)
        CUDA(cuLaunchKernel, share->function, COLS / 64, 1, 1, 64, 1, 1, 0, share->stream,
             arguments, NULL);
    CUDA(cuStreamSynchronize, share->stream);
    return NULL;
}

/* Each has other numbers. Their streams are their `own`, one that is `shared`, or `per-thread`. */
static void sum_in_threads(const char *streams)
{
    struct share shares[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        shares[i] = (struct share){columns_new(i + 1), context_function("columns"),
                                   strcmp(streams, "own") == 0      ? context_new_stream()
                                   : strcmp(streams, "shared") == 0 ? app.stream
                                                                    : CU_STREAM_PER_THREAD};
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(sum_repeatedly, &shares[i]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        columns_expect(&shares[i].columns, ROUNDS);
    }
}

static CUgraph capture(struct columns *columns, CUstream stream, int times)
{
    CUgraph graph;
    CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (int i = 0; i < times; i++)
        columns_launch(columns, stream);
    CUDA(cuStreamEndCapture, stream, &graph);
    return graph;
}

/* Two instances outlive their graph, and run on another stream while the graph's own goes on. */
static void sum_in_graph(const char *argument)
{
    (void)argument;
    struct columns captured = columns_new(2);
    struct columns eager = columns_new(3);
    CUstream other = context_new_stream();
    CUgraph graph = capture(&captured, app.stream, 2);
    CUgraphExec instances[2];
    for (int i = 0; i < 2; i++)
        CUDA(cuGraphInstantiateWithFlags, &instances[i], graph, 0);
    CUDA(cuGraphDestroy, graph);
    usleep(PAUSE_US);
    for (int i = 0; i < ROUNDS; i++) {
        CUDA(cuGraphLaunch, instances[i % 2], other);
        columns_launch(&eager, app.stream);
    }
    CUDA(cuStreamSynchronize, other);
    columns_expect(&captured, 2 * ROUNDS);
    columns_expect(&eager, ROUNDS);
}

/* Each graph outlives its stream and has run before the next. It is then `kept` or `destroyed`. */
static void sum_in_graphs(const char *fate)
{
    struct columns columns = columns_new(1);
    for (int i = 0; i < GRAPHS; i++) {
        CUstream stream = context_new_stream();
        CUgraph graph = capture(&columns, stream, 1);
        CUDA(cuStreamDestroy, stream);
        CUgraphExec instance;
        CUDA(cuGraphInstantiateWithFlags, &instance, graph, 0);
        CUDA(cuGraphDestroy, graph);
        CUDA(cuGraphLaunch, instance, app.stream);
        columns_expect(&columns, i + 1);
        if (strcmp(fate, "destroyed") == 0)
            CUDA(cuGraphExecDestroy, instance);
        usleep(PAUSE_US);
    }
}

static void sum_beside_capture(const char *argument)
{
    struct columns columns = columns_new(1);
    CUstream stream = context_new_stream();
    open_capture(argument);
    columns_launch(&columns, stream);
    close_capture(argument);
    CUDA(cuStreamSynchronize, stream);
    columns_expect(&columns, 1);
}

const struct step column_steps[] = {
    {"rows", choose_rows},
    {"columns-until", sum_until_logged},
    {"columns-in-threads", sum_in_threads},
    {"columns-in-graph", sum_in_graph},
    {"columns-graphs", sum_in_graphs},
    {"columns-beside-capture", sum_beside_capture},
    {"columns", sum_columns},
    {"columns-beside-leftover", sum_beside_leftover},
    {0},
};
