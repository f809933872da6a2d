/* The ways to launch a kernel, and the steps that choose among them. */
#include "tests/preload/app/app.h"

#define BLOCK 64

static const char *way = "";
static CUlaunchAttribute attribute;
static unsigned shared_bytes;

static bool way_has(const char *word)
{
    return strstr(way, word) != NULL;
}

/* Every argument here is aligned to its size, or is the only one. */
static size_t pack(char *packed, void **arguments, const size_t *sizes)
{
    size_t end = 0;
    for (size_t i = 0; sizes[i]; i++) {
        size_t offset = (end + sizes[i] - 1) / sizes[i] * sizes[i];
        memcpy(packed + offset, arguments[i], sizes[i]);
        end = offset + sizes[i];
    }
    return end;
}

CUresult launch_try(const char *name, CUstream stream, int threads, void **arguments,
                    const size_t *sizes)
{
    CUfunction function = context_function(name);
    unsigned grid = (threads + BLOCK - 1) / BLOCK;
    bool per_thread = way_has("ptsz");
    if (stream == (per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY))
        stream = NULL;
    if (way_has("cooperative"))
        return (per_thread ? cuda.cuLaunchCooperativeKernel_ptsz : cuda.cuLaunchCooperativeKernel)(
            function, grid, 1, 1, BLOCK, 1, 1, 0, stream, arguments);

    _Alignas(16) char packed[256] = {0};
    size_t size = pack(packed, arguments, sizes);
    void *options[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                       CU_LAUNCH_PARAM_END};
    void **extra = way_has("packed") ? options : NULL;
    void **parameters = extra ? NULL : arguments;
    if (!way_has("config") && !app.dependent && !attribute.id)
        return (per_thread ? cuda.cuLaunchKernel_ptsz : cuda.cuLaunchKernel)(
            function, grid, 1, 1, BLOCK, 1, 1, 0, stream, parameters, extra);

    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {grid, 1, 1, BLOCK, 1, 1, shared_bytes, stream, &early, app.dependent};
    if (attribute.id) {
        config.attrs = &attribute;
        config.numAttrs = 1;
    }
    return (per_thread ? cuda.cuLaunchKernelEx_ptsz : cuda.cuLaunchKernelEx)(&config, function,
                                                                             parameters, extra);
}

/* Each launch becomes a graph that is replayed once. */
static bool as_graph;

void launch(const char *name, void **arguments, const size_t *sizes)
{
    name = app.kernel ? app.kernel : name;
    if (!as_graph) {
        app_check(launch_try(name, app.stream, app.n, arguments, sizes), name);
        return;
    }
    CUgraph graph;
    CUgraphExec executable;
    context_function(name);
    CUDA(cuStreamBeginCapture, app.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    app_check(launch_try(name, app.stream, app.n, arguments, sizes), name);
    CUDA(cuStreamEndCapture, app.stream, &graph);
    CUDA(cuGraphInstantiateWithFlags, &executable, graph, 0);
    CUDA(cuGraphLaunch, executable, app.stream);
    CUDA(cuGraphExecDestroy, executable);
    CUDA(cuGraphDestroy, graph);
}

static void choose_graphs(const char *argument)
{
    (void)argument;
    as_graph = true;
}

/* Any of: config or cooperative for the entry point, ptsz, kernel for a CUkernel, packed for
 * `extra`. Launches then go to the default stream, whose meaning depends on the entry point. */
static void choose_way(const char *words)
{
    way = words;
    app.as_kernel = way_has("kernel");
    app.stream = way_has("ptsz") ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static void choose_kernel_handles(const char *argument)
{
    (void)argument;
    app.as_kernel = true;
}

static void choose_kernel(const char *name)
{
    app.kernel = *name ? name : NULL;
}

static void choose_size(const char *argument)
{
    app.n = app_number(argument, 0);
}

/* So many small blocks that another shape wins. The simulation is slow, but has little noise. */
static void choose_many_blocks(const char *argument)
{
    (void)argument;
    const char *simulated = getenv("SIM");
    app.n = simulated && *simulated ? 1 << 16 : 1 << 20;
}

/* Launches have this attribute, NUMBER=VALUE. */
static void choose_attribute(const char *setting)
{
    int value = app_number(strchr(setting, '=') + 1, 0);
    attribute.id = (CUlaunchAttributeID)app_number(setting, 0);
    memcpy(&attribute.value, &value, sizeof value);
}

/* For launches through cuLaunchKernelEx. */
static void choose_shared(const char *kib)
{
    shared_bytes = (unsigned)app_number(kib, 0) << 10;
}

static void limit_shared(const char *name)
{
    CUDA(cuFuncSetAttribute, context_function(name),
         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 52 << 10);
}

static void limit_cluster(const char *name)
{
    CUDA(cuFuncSetAttribute, context_function(name),
         CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 0);
}

static void require_pairs(const char *name)
{
    CUfunction function = context_function(name);
    CUDA(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 2);
    CUDA(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 1);
    CUDA(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 1);
}

/* Prints the driver's answers to an empty grid, too much shared memory and missing arguments. */
static void launch_invalid(const char *argument)
{
    (void)argument;
    struct increment operands = increment_new();
    CUfunction function = context_function("increment");
    unsigned grid = app.n / BLOCK;
    void *arguments[] = {&operands.x, &app.n, &operands.seen};
    const struct {
        unsigned grid, shared;
        void **arguments;
    } launches[] = {{0, 0, arguments}, {grid, 1 << 20, arguments}, {grid, 0, NULL}};
    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++)
        printf("error=%d ",
               cuda.cuLaunchKernel(function, launches[i].grid, 1, 1, BLOCK, 1, 1,
                                   launches[i].shared, app.stream, launches[i].arguments, NULL));
    memory_expect(operands.x, app.n, (struct ramp){0, 1}, 0);
}

const struct step launch_steps[] = {
    {"way", choose_way},
    {"as-kernel", choose_kernel_handles},
    {"as-graph", choose_graphs},
    {"kernel", choose_kernel},
    {"n", choose_size},
    {"many-blocks", choose_many_blocks},
    {"attribute", choose_attribute},
    {"shared", choose_shared},
    {"limit-shared", limit_shared},
    {"limit-cluster", limit_cluster},
    {"pairs", require_pairs},
    {"invalid", launch_invalid},
    {0},
};
