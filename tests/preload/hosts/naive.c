/* Launches the kernels of naive.cu, and prints a hash of all its memory after each launch. An
 * argument is a kernel's name, or a step that changes what later launches get. */
#include <cuda.h>
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check(call, #call)

/* So small that a GPU spends its time on starting blocks, and any other shape wins. */
#define BLOCK 32

/* The simulation is slow, and its clock has so little noise that fewer elements show a gain. */
#define MOST_COUNT (1 << 18)
#define SIMULATED_COUNT (1 << 14)
#define SPARE 64

enum {
    Y,
    X,
    WEIGHTS,
    BUFFERS
};

static CUmodule module;
static CUstream stream;
static CUdeviceptr buffers[BUFFERS];
static CUdeviceptr pinned_weights;
static unsigned count;
static unsigned host[MOST_COUNT + SPARE];
static size_t size; /* Of a buffer. */
static struct {
    unsigned fewer; /* Elements than the buffers have. */
    unsigned step;
    unsigned offset;    /* Of `x` and `y`, in elements. */
    unsigned alias;     /* Then `x` is `y`. */
    unsigned graph;     /* Then a launch is captured into a graph, and replayed. */
    unsigned pinned;    /* Then the weights are zeros in pinned host memory. */
    unsigned repeat;    /* The launches of one step, with no wait between them. */
    unsigned late;      /* Then `change_late` is launched ahead of each. */
    unsigned attribute; /* The number of a launch attribute that is an event, or is set to 1. */
} settings = {.step = 7, .repeat = 1};

static void check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        errx(1, "%s gave %d", call, result);
}

static void fill(CUdeviceptr buffer, unsigned first, unsigned stride)
{
    for (unsigned i = 0; i < count + SPARE; i++)
        host[i] = first + i * stride;
    CHECK(cuMemcpyHtoD(buffer, host, size));
    CHECK(cuCtxSynchronize());
}

static void print_hash(void)
{
    uint64_t hash = 0;
    CHECK(cuStreamSynchronize(stream));
    for (int i = 0; i < BUFFERS; i++) {
        CHECK(cuMemcpyDtoH(host, buffers[i], size));
        for (unsigned j = 0; j < count + SPARE; j++)
            hash = hash * 1099511628211ULL + host[j];
    }
    printf("%016" PRIx64 "\n", hash);
}

static void replay(CUgraph graph)
{
    CUgraphExec executable;
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuGraphExecDestroy(executable));
    CHECK(cuGraphDestroy(graph));
}

static void issue(CUfunction function, unsigned blocks, void **arguments)
{
    static CUevent event;
    if (!settings.attribute) {
        CHECK(cuLaunchKernel(function, blocks, 1, 1, BLOCK, 1, 1, 0, stream, arguments, NULL));
        return;
    }
    CUlaunchAttribute attribute = {.id = settings.attribute, .value.cooperative = 1};
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) {
        if (!event)
            CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
        attribute.value.launchCompletionEvent.event = event;
    }
    CUlaunchConfig config = {blocks, 1, 1, BLOCK, 1, 1, 0, stream, &attribute, 1};
    CHECK(cuLaunchKernelEx(&config, function, arguments, NULL));
}

static void launch(const char *name)
{
    CUfunction function, late = NULL;
    if (settings.late)
        CHECK(cuModuleGetFunction(&late, module, "change_late"));
    CHECK(cuModuleGetFunction(&function, module, name));
    CUdeviceptr y = buffers[Y] + settings.offset * sizeof *host;
    CUdeviceptr x = settings.alias ? y : buffers[X] + settings.offset * sizeof *host;
    unsigned n = count - settings.fewer;
    if (settings.pinned && !pinned_weights) {
        void *zeros;
        CHECK(cuMemHostAlloc(&zeros, size, CU_MEMHOSTALLOC_DEVICEMAP));
        pinned_weights = (CUdeviceptr)memset(zeros, 0, size);
    }
    void *arguments[] = {&y, &x, settings.pinned ? &pinned_weights : &buffers[WEIGHTS], &n,
                         &settings.step};
    if (settings.graph)
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (unsigned i = 0; i < settings.repeat; i++) {
        if (late)
            CHECK(cuLaunchKernel(late, 1, 1, 1, BLOCK, 1, 1, 0, stream, arguments, NULL));
        issue(function, (n + BLOCK - 1) / BLOCK, arguments);
    }
    if (settings.graph) {
        CUgraph graph;
        CHECK(cuStreamEndCapture(stream, &graph));
        replay(graph);
    }
    print_hash();
}

static void set_gain(unsigned gain)
{
    CUdeviceptr address;
    CHECK(cuModuleGetGlobal(&address, NULL, module, "gain"));
    CHECK(cuMemcpyHtoD(address, &gain, sizeof gain));
    CHECK(cuCtxSynchronize());
}

/* Frees both, and lays them side by side in one allocation, which may be where they were. */
static void join_buffers(void)
{
    CHECK(cuMemFree(buffers[X]));
    CHECK(cuMemFree(buffers[Y]));
    CHECK(cuMemAlloc(&buffers[Y], 2 * size));
    buffers[X] = buffers[Y] + size;
    fill(buffers[Y], 5, 3);
    fill(buffers[X], 11, 17);
}

static bool is_setting(const char *word, const char *name, unsigned *value)
{
    size_t length = strlen(name);
    bool found = strncmp(word, name, length) == 0 && word[length] == '=';
    if (found)
        *value = (unsigned)strtoul(word + length + 1, NULL, 10);
    return found;
}

static void take_step(const char *word)
{
    unsigned value;
    if (is_setting(word, "weights", &value))
        fill(buffers[WEIGHTS], 1, value);
    else if (is_setting(word, "gain", &value))
        set_gain(value);
    else if (strcmp(word, "join") == 0)
        join_buffers();
    else if (strcmp(word, "new-stream") == 0)
        CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    else if (!is_setting(word, "fewer", &settings.fewer) &&
             !is_setting(word, "step", &settings.step) &&
             !is_setting(word, "offset", &settings.offset) &&
             !is_setting(word, "alias", &settings.alias) &&
             !is_setting(word, "repeat", &settings.repeat) &&
             !is_setting(word, "late", &settings.late) &&
             !is_setting(word, "attribute", &settings.attribute) &&
             !is_setting(word, "pinned", &settings.pinned) &&
             !is_setting(word, "graph", &settings.graph))
        launch(word);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: naive IMAGE [STEP...]");
    const char *simulated = getenv("SIM");
    count = simulated && *simulated ? SIMULATED_COUNT : MOST_COUNT;
    size = (count + SPARE) * sizeof *host;
    CUdevice device;
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuModuleLoad(&module, argv[1]));
    for (unsigned i = 0; i < BUFFERS; i++) {
        CHECK(cuMemAlloc(&buffers[i], size));
        fill(buffers[i], 1, i == WEIGHTS ? 0 : 2654435761U + i);
    }
    for (int i = 2; i < argc; i++)
        take_step(argv[i]);
    return 0;
}
