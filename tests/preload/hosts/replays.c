/* Builds, changes and replays a graph of naive.cu's `accumulate`, and checks all its memory against
 * the host's own results after each step that replays. It prints nothing. An argument is a step, or
 * a setting for later ones. */
#include <cuda.h>
#include <cudaTypedefs.h>
#include <err.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(call) check(call, #call)
#define EXPECT(holds) ((holds) ? (void)0 : errx(1, "not true: %s", #holds))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* As in naive.c. */
#define BLOCK 32
#define MOST_COUNT (1 << 18)
#define SIMULATED_COUNT (1 << 14)

#define EDGE 64 /* The elements that the fill and the copy write. */
#define MOST_LENGTH 64
#define PATIENCE_S 100

/* Releases of the driver's functions that cuda.h no longer names. */
#define OLD_DRIVER 11000
#define OLDEST_DRIVER 10020
typedef CUresult (*instantiate_with_log)(CUgraphExec *, CUgraph, CUgraphNode *, char *, size_t);

/* What the graph's nodes are to be given. */
struct values {
    unsigned step;
    unsigned alias; /* Then `x` is `y`. */
    unsigned fewer; /* Elements than the buffers have. */
    unsigned fill;
    unsigned copy_to; /* In `x`. */
    unsigned amount;  /* That the host function adds to `calls`. */
};

static struct {
    unsigned length; /* The kernel nodes, one behind the other. */
    unsigned child;  /* They lie in a child graph. */
    unsigned others; /* A fill comes before them, and a copy, a host function and an event after. */
    unsigned allocation; /* The graph has an allocation node. */
    unsigned branches;   /* No kernel node depends on another. On a GPU they would race. */
    unsigned ptsz;
    struct values values;
} settings = {.length = 1, .values = {.step = 7, .fill = 3, .copy_to = EDGE, .amount = 1}};

struct built {
    CUgraph graph;
    CUgraph kernel_graph;
    CUgraphNode kernels[MOST_LENGTH];
    CUgraphNode child, fill, copy, host, record;
};

static CUcontext context;
static CUmodule module;
static CUfunction function;
static CUstream stream, streams[2];
static CUevent event;
static CUdeviceptr x, y;
static unsigned count;
static struct built built;
static CUgraphExec executable;
static atomic_uint calls;

/* What the executable graph has, and what it must have done. */
static struct values values;
static bool is_disabled;
static bool is_first_aliased; /* The first kernel node alone. */
static unsigned expected_x[MOST_COUNT], expected_y[MOST_COUNT], expected_calls;

static void check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        errx(1, "%s gave %d", call, result);
}

static void *find_function(const char *name, int version)
{
    void *found;
    CHECK(cuGetProcAddress(name, &found, version,
                           settings.ptsz ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                         : CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                           NULL));
    EXPECT(found);
    return found;
}

static void add_amount(void *amount)
{
    calls += (unsigned)(uintptr_t)amount;
}

static CUgraphNodeParams describe(CUgraphNodeType type)
{
    static unsigned n;
    static void *arguments[] = {&y, NULL, &x, &n, &settings.values.step};
    const struct values *given = &settings.values;
    n = count - given->fewer;
    arguments[1] = given->alias ? &y : &x;
    CUgraphNodeParams node;
    memset(&node, 0, sizeof node);
    node.type = type;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL)
        node.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){
            function, (n + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, .kernelParams = arguments};
    else if (type == CU_GRAPH_NODE_TYPE_MEMSET)
        node.memset = (CUDA_MEMSET_NODE_PARAMS_v2){x, 0, given->fill, 4, EDGE, 1, context};
    else if (type == CU_GRAPH_NODE_TYPE_MEMCPY)
        node.memcpy = (CUDA_MEMCPY_NODE_PARAMS){
            .copyCtx = context,
            .copyParams = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = y,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = x + given->copy_to * sizeof(unsigned),
                           .WidthInBytes = EDGE * sizeof(unsigned),
                           .Height = 1,
                           .Depth = 1}};
    else if (type == CU_GRAPH_NODE_TYPE_HOST)
        node.host = (CUDA_HOST_NODE_PARAMS_v2){add_amount, (void *)(uintptr_t)given->amount};
    else if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        node.eventRecord.event = event;
    else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        node.alloc = (CUDA_MEM_ALLOC_NODE_PARAMS_v2){
            .poolProps = {CU_MEM_ALLOCATION_TYPE_PINNED,
                          .location.type = CU_MEM_LOCATION_TYPE_DEVICE},
            .bytesize = 1024};
    return node;
}

static CUgraphNode add(CUgraph graph, CUgraphNode *last, CUgraphNodeParams parameters)
{
    PFN_cuGraphAddNode_v12030 add_node = find_function("cuGraphAddNode", 12030);
    CUgraphNode node;
    CHECK(add_node(&node, graph, *last ? last : NULL, NULL, *last != NULL, &parameters));
    return *last = node;
}

static void add_kernels(struct built *made, CUgraph graph, CUgraphNode *last)
{
    made->kernel_graph = graph;
    for (unsigned i = 0; i < settings.length; i++)
        made->kernels[i] = add(graph, settings.branches ? &(CUgraphNode){NULL} : last,
                               describe(CU_GRAPH_NODE_TYPE_KERNEL));
}

static void find_kernels(struct built *made)
{
    CHECK(cuGraphGetNodes(made->kernel_graph, made->kernels, &(size_t){settings.length}));
}

static struct built build_by_hand(void)
{
    struct built made = {0};
    CUgraphNode last = NULL;
    CHECK(cuGraphCreate(&made.graph, 0));
    if (settings.allocation)
        add(made.graph, &last, describe(CU_GRAPH_NODE_TYPE_MEM_ALLOC));
    if (settings.others)
        made.fill = add(made.graph, &last, describe(CU_GRAPH_NODE_TYPE_MEMSET));
    if (settings.child) {
        CUgraphNodeParams child = describe(CU_GRAPH_NODE_TYPE_GRAPH);
        CHECK(cuGraphCreate(&child.graph.graph, 0));
        add_kernels(&made, child.graph.graph, &(CUgraphNode){NULL});
        made.child = add(made.graph, &last, child);
        CHECK(cuGraphDestroy(made.kernel_graph));
        CHECK(cuGraphChildGraphNodeGetGraph(made.child, &made.kernel_graph));
        find_kernels(&made);
    } else {
        add_kernels(&made, made.graph, &last);
    }
    if (settings.others) {
        made.copy = add(made.graph, &last, describe(CU_GRAPH_NODE_TYPE_MEMCPY));
        made.host = add(made.graph, &last, describe(CU_GRAPH_NODE_TYPE_HOST));
        made.record = add(made.graph, &last, describe(CU_GRAPH_NODE_TYPE_EVENT_RECORD));
    }
    return made;
}

static struct built build_by_capture(void)
{
    struct built made = {0};
    CUDA_KERNEL_NODE_PARAMS_v3 kernel = describe(CU_GRAPH_NODE_TYPE_KERNEL).kernel;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (unsigned i = 0; i < settings.length; i++)
        CHECK(cuLaunchKernel(function, kernel.gridDimX, 1, 1, BLOCK, 1, 1, 0, stream,
                             kernel.kernelParams, NULL));
    CHECK(cuStreamEndCapture(stream, &made.graph));
    made.kernel_graph = made.graph;
    find_kernels(&made);
    return made;
}

static void build(const char *how)
{
    if (built.graph)
        CHECK(cuGraphDestroy(built.graph));
    built = strcmp(how, "capture") == 0 ? build_by_capture() : build_by_hand();
}

static void instantiate(const char *how)
{
    if (executable)
        CHECK(cuGraphExecDestroy(executable));
    if (how[0] == 'v')
        CHECK(((instantiate_with_log)find_function("cuGraphInstantiate",
                                                   how[1] == '1' ? OLDEST_DRIVER : OLD_DRIVER))(
            &executable, built.graph, NULL, NULL, 0));
    else if (strcmp(how, "upload") == 0)
        CHECK(((PFN_cuGraphInstantiateWithParams_v12000)find_function(
            "cuGraphInstantiateWithParams", 12000))(
            &executable, built.graph,
            &(CUDA_GRAPH_INSTANTIATE_PARAMS){CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD,
                                             .hUploadStream = stream}));
    else
        CHECK(cuGraphInstantiate(&executable, built.graph,
                                 strcmp(how, "device") == 0
                                     ? CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH
                                     : CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
    values = settings.values;
    is_disabled = false;
}

static void take_kernel_values(void)
{
    values.step = settings.values.step;
    values.alias = settings.values.alias;
    values.fewer = settings.values.fewer;
}

static void set_kernels(const char *how)
{
    CUgraphNodeParams node = describe(CU_GRAPH_NODE_TYPE_KERNEL);
    PFN_cuGraphExecKernelNodeSetParams_v10010 set_v1 =
        find_function("cuGraphExecKernelNodeSetParams", OLD_DRIVER);
    for (unsigned i = 0; i < settings.length; i++)
        CHECK(strcmp(how, "v1") == 0 ? set_v1(executable, built.kernels[i], (void *)&node.kernel)
              : strcmp(how, "any") == 0
                  ? cuGraphExecNodeSetParams(executable, built.kernels[i], &node)
                  : cuGraphExecKernelNodeSetParams(executable, built.kernels[i],
                                                   (void *)&node.kernel));
    take_kernel_values();
}

static void alias_first(const char *unused)
{
    (void)unused;
    CUgraphNodeParams node = describe(CU_GRAPH_NODE_TYPE_KERNEL);
    node.kernel.kernelParams[1] = &y;
    CHECK(cuGraphExecNodeSetParams(executable, built.kernels[0], &node));
    is_first_aliased = true;
}

/* A launch on no elements, with the programmatic attribute. */
static void start_early(const char *unused)
{
    (void)unused;
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {1, 1, 1, BLOCK, 1, 1, 0, stream, &early, 1};
    CHECK(cuLaunchKernelEx(&config, function, (void *[]){&y, &x, &x, &(int){0}, &(int){0}}, NULL));
}

static void set_others(const char *unused)
{
    (void)unused;
    CUgraphNodeParams fill = describe(CU_GRAPH_NODE_TYPE_MEMSET);
    CUgraphNodeParams copy = describe(CU_GRAPH_NODE_TYPE_MEMCPY);
    CUgraphNodeParams host = describe(CU_GRAPH_NODE_TYPE_HOST);
    CHECK(cuGraphExecMemsetNodeSetParams(executable, built.fill, (void *)&fill.memset, context));
    CHECK(cuGraphExecMemcpyNodeSetParams(executable, built.copy, &copy.memcpy.copyParams, context));
    CHECK(cuGraphExecHostNodeSetParams(executable, built.host, (void *)&host.host));
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuGraphExecEventRecordNodeSetEvent(executable, built.record, event));
    values.fill = settings.values.fill;
    values.copy_to = settings.values.copy_to;
    values.amount = settings.values.amount;
}

/* From another graph, which is destroyed at once. */
static void update(const char *how)
{
    struct built other = strcmp(how, "capture") == 0 ? build_by_capture() : build_by_hand();
    PFN_cuGraphExecUpdate_v10020 update_v1 = find_function("cuGraphExecUpdate", OLD_DRIVER);
    if (strcmp(how, "child") == 0)
        CHECK(cuGraphExecChildGraphNodeSetParams(executable, built.child, other.kernel_graph));
    else if (strcmp(how, "v1") == 0)
        CHECK(update_v1(executable, other.graph, &(CUgraphNode){0}, &(CUgraphExecUpdateResult){0}));
    else
        CHECK(cuGraphExecUpdate(executable, other.graph, &(CUgraphExecUpdateResultInfo){0}));
    CHECK(cuGraphDestroy(other.graph));
    if (strcmp(how, "child") == 0)
        take_kernel_values();
    else
        values = settings.values;
}

/* The driver refuses both, so the executable graph keeps its values. */
static void fail_to_update(const char *unused)
{
    (void)unused;
    settings.length++;
    struct built longer = build_by_hand();
    settings.length--;
    CUgraphNodeParams node = describe(CU_GRAPH_NODE_TYPE_KERNEL);
    EXPECT(cuGraphExecUpdate(executable, longer.graph, &(CUgraphExecUpdateResultInfo){0}) ==
           CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    EXPECT(cuGraphExecNodeSetParams(executable, longer.kernels[0], &node) ==
           CUDA_ERROR_INVALID_VALUE);
    CHECK(cuGraphDestroy(longer.graph));
}

/* This reaches only executable graphs that are made later. */
static void edit_graph(const char *unused)
{
    (void)unused;
    CUgraphNodeParams node = describe(CU_GRAPH_NODE_TYPE_KERNEL);
    for (unsigned i = 0; i < settings.length; i++)
        CHECK(cuGraphNodeSetParams(built.kernels[i], &node));
}

static void enable(const char *is_enabled)
{
    is_disabled = *is_enabled == '0';
    for (unsigned i = 0; i < settings.length; i++)
        CHECK(cuGraphNodeSetEnabled(executable, built.kernels[i], !is_disabled));
}

static void inspect(const char *unused)
{
    (void)unused;
    CUgraph clone;
    size_t node_count;
    CHECK(cuGraphClone(&clone, built.kernel_graph));
    CHECK(cuGraphGetNodes(clone, NULL, &node_count));
    EXPECT(node_count == settings.length);
    for (unsigned i = 0; i < settings.length; i++) {
        CUgraphNode twin;
        CUDA_KERNEL_NODE_PARAMS kernel;
        CHECK(cuGraphNodeFindInClone(&twin, built.kernels[i], clone));
        CHECK(cuGraphKernelNodeGetParams(twin, &kernel));
        EXPECT(kernel.func == function && kernel.blockDimX == BLOCK);
        EXPECT(*(CUdeviceptr *)kernel.kernelParams[0] == y);
    }
    CHECK(cuGraphDestroy(clone));
}

static void destroy_graph(const char *unused)
{
    (void)unused;
    CHECK(cuGraphDestroy(built.graph));
    built.graph = NULL;
}

static void launch(void)
{
    PFN_cuGraphLaunch_v10000 launch_graph = find_function("cuGraphLaunch", 12000);
    CHECK(launch_graph(executable, settings.ptsz ? NULL : stream));
    for (unsigned i = 0; settings.others && i < EDGE; i++)
        expected_x[i] = values.fill;
    for (unsigned turn = 0; !is_disabled && turn < 3 * settings.length; turn++) {
        const unsigned *from =
            values.alias || (is_first_aliased && turn < 3) ? expected_y : expected_x;
        for (unsigned i = 0; i < count - values.fewer; i++)
            expected_y[i] += from[i] * (turn % 3 + values.step) >> 3;
    }
    if (settings.others)
        memcpy(expected_x + values.copy_to, expected_y, EDGE * sizeof *expected_y);
    expected_calls += settings.others ? values.amount : 0;
}

static void compare(void)
{
    static unsigned seen[MOST_COUNT];
    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(seen, x, count * sizeof *seen));
    EXPECT(memcmp(seen, expected_x, count * sizeof *seen) == 0);
    CHECK(cuMemcpyDtoH(seen, y, count * sizeof *seen));
    EXPECT(memcmp(seen, expected_y, count * sizeof *seen) == 0);
    EXPECT(calls == expected_calls);
    /* Only an event that has been recorded has a time. */
    if (settings.others)
        CHECK(cuEventElapsedTime(&(float){0}, event, event));
}

static void replay(const char *times)
{
    for (long left = *times ? strtol(times, NULL, 10) : 1; left > 0; left--)
        launch();
    compare();
}

static bool log_fits(const char *text)
{
    static char log[1 << 16];
    char pattern[256];
    FILE *file = fopen("log.txt", "re");
    log[file ? fread(log, 1, sizeof log - 1, file) : 0] = 0;
    if (file)
        fclose(file);
    snprintf(pattern, sizeof pattern, "*%s*", text);
    return fnmatch(pattern, log, 0) == 0;
}

static void replay_until(const char *text)
{
    for (time_t began = time(NULL); !log_fits(text); usleep(1000)) {
        EXPECT(time(NULL) < began + PATIENCE_S);
        replay("");
    }
}

static void switch_stream(const char *unused)
{
    (void)unused;
    stream = streams[stream == streams[0]];
}

/* A replay that its stream holds back must also hold back the next, which is on another stream and
 * has the kernels enabled if they were not, or the other way round. */
static void cross_streams(const char *unused)
{
    atomic_uint *gate;
    CHECK(cuMemHostAlloc((void **)&gate, sizeof *gate, CU_MEMHOSTALLOC_DEVICEMAP));
    *gate = 0;
    CHECK(cuStreamWaitValue32(stream, (CUdeviceptr)gate, 1, CU_STREAM_WAIT_VALUE_EQ));
    launch();
    switch_stream(unused);
    enable(is_disabled ? "1" : "0");
    launch();
    usleep(100000);
    CUresult result = cuStreamQuery(stream);
    *gate = 1;
    EXPECT(result == CUDA_ERROR_NOT_READY);
    compare();
}

static const char *image;

static void load_module(void)
{
    CHECK(cuModuleLoad(&module, image));
    CHECK(cuModuleGetFunction(&function, module, "accumulate"));
}

/* The nodes get the new module's function before the old one goes. */
static void reload(const char *unused)
{
    CUmodule former = module;
    load_module();
    set_kernels(unused);
    edit_graph(unused);
    CHECK(cuModuleUnload(former));
}

static void start(const char *unused)
{
    (void)unused;
    if (context)
        CHECK(cuCtxDestroy(context));
    CHECK(((PFN_cuCtxCreate_v3020)find_function("cuCtxCreate", OLD_DRIVER))(&context, 0, 0));
    built = (struct built){0};
    executable = NULL;
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        CHECK(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
    stream = streams[0];
    CHECK(cuEventCreate(&event, 0));
    load_module();
    for (unsigned i = 0; i < count; i++) {
        expected_x[i] = 1 + i * 2654435761U;
        expected_y[i] = 5 + i * 40503U;
    }
    CHECK(cuMemAlloc(&x, count * sizeof *expected_x));
    CHECK(cuMemAlloc(&y, count * sizeof *expected_y));
    CHECK(cuMemcpyHtoD(x, expected_x, count * sizeof *expected_x));
    CHECK(cuMemcpyHtoD(y, expected_y, count * sizeof *expected_y));
    CHECK(cuCtxSynchronize());
}

static const struct {
    const char *name;
    void (*run)(const char *argument);
} steps[] = {
    {"build", build},           {"instantiate", instantiate}, {"set", set_kernels},
    {"set-others", set_others}, {"update", update},           {"fail-to-update", fail_to_update},
    {"edit", edit_graph},       {"enable", enable},           {"inspect", inspect},
    {"destroy", destroy_graph}, {"replay", replay},           {"until", replay_until},
    {"switch", switch_stream},  {"cross", cross_streams},     {"reload", reload},
    {"restart", start},         {"alias-first", alias_first}, {"start-early", start_early},
};

static const struct {
    const char *name;
    unsigned *value;
} names[] = {
    {"length", &settings.length},          {"child", &settings.child},
    {"others", &settings.others},          {"allocation", &settings.allocation},
    {"branches", &settings.branches},      {"ptsz", &settings.ptsz},
    {"step", &settings.values.step},       {"alias", &settings.values.alias},
    {"fewer", &settings.values.fewer},     {"fill", &settings.values.fill},
    {"copy-to", &settings.values.copy_to}, {"amount", &settings.values.amount},
};

static void take_word(char *word)
{
    char *end = word + strcspn(word, ":=");
    char mark = *end;
    const char *argument = mark ? end + 1 : end;
    *end = 0;
    for (size_t i = 0; mark == '=' && i < COUNT_OF(names); i++) {
        if (strcmp(word, names[i].name) == 0) {
            *names[i].value = (unsigned)strtoul(argument, NULL, 10);
            EXPECT(settings.length < MOST_LENGTH);
            return;
        }
    }
    for (size_t i = 0; mark != '=' && i < COUNT_OF(steps); i++) {
        if (strcmp(word, steps[i].name) == 0) {
            steps[i].run(argument);
            return;
        }
    }
    errx(2, "no step or setting is named %s", word);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: replays IMAGE [STEP[:ARGUMENT] | SETTING=NUMBER]...");
    const char *simulated = getenv("SIM");
    count = simulated && *simulated ? SIMULATED_COUNT : MOST_COUNT;
    image = argv[1];
    CHECK(cuInit(0));
    start("");
    for (int i = 2; i < argc; i++)
        take_word(argv[i]);
    return 0;
}
