/* What one thread may do while another captures a stream. */
#include "tests/sim/conformance/gpu.h"

#include <cudaTypedefs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* Made ahead of each capture. */
static CUdeviceptr block;

static CUresult allocate(void)
{
    return CU(cuMemAlloc)(&(CUdeviceptr){0}, 1024);
}

static CUresult free_block(void)
{
    return CU(cuMemFree)(block);
}

static CUresult synchronize(void)
{
    return CU(cuStreamSynchronize)(gpu.stream);
}

static CUresult take_snapshot(void)
{
    CUdeviceptr snapshot = gpu_reserve(GPU_PAGE, 0);
    CUevent event = gpu_event();
    gpu_map_new(snapshot, GPU_PAGE);
    REQUIRE(CU(cuMemcpyAsync)(snapshot, block, sizeof(int), gpu.stream));
    REQUIRE(CU(cuEventRecord)(event, gpu.stream));
    CUresult result;
    while ((result = CU(cuEventQuery)(event)) == CUDA_ERROR_NOT_READY)
        continue;
    return result ? result : CU(cuMemUnmap)(snapshot, GPU_PAGE);
}

static CUresult load_code(void)
{
    CUmodule module;
    REQUIRE(CU(cuModuleLoadData)(&module, gpu_image));
    return CU(cuModuleGetFunction)(&(CUfunction){0}, module, GPU_SUM_SYMBOL);
}

struct intrusion {
    CUresult (*call)(void);
    CUstreamCaptureMode thread_mode;
    CUresult result;
};

static void *intrude(void *argument)
{
    struct intrusion *intrusion = argument;
    REQUIRE(CU(cuCtxSetCurrent)(gpu.context));
    REQUIRE(CU(cuThreadExchangeStreamCaptureMode)(&intrusion->thread_mode));
    EXPECT_EQUAL(intrusion->thread_mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    intrusion->result = intrusion->call();
    return NULL;
}

static void expect_intrusion(CUstreamCaptureMode capture_mode, struct intrusion intrusion,
                             bool is_allowed)
{
    block = gpu_zeros(sizeof(int));
    CUstream stream = gpu_stream();
    REQUIRE(CU(cuStreamBeginCapture)(stream, capture_mode));
    pthread_t thread;
    check_require(EXPECT_EQUAL(pthread_create(&thread, NULL, intrude, &intrusion), 0));
    pthread_join(thread, NULL);
    EXPECT_RESULT(intrusion.result,
                  is_allowed ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_RESULT(CU(cuStreamEndCapture)(stream, &(CUgraph){0}),
                  is_allowed ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

static void try_unsafe_calls(CUstreamCaptureMode capture_mode, CUstreamCaptureMode thread_mode,
                             bool are_allowed)
{
    static const struct {
        const char *name;
        CUresult (*call)(void);
    } calls[] = {CHECK(allocate), CHECK(free_block), CHECK(synchronize)};
    for (size_t i = 0; i < COUNT(calls); i++) {
        check_case(calls[i].name);
        struct intrusion intrusion = {.call = calls[i].call, .thread_mode = thread_mode};
        expect_intrusion(capture_mode, intrusion, are_allowed);
    }
}

static void unsafe_calls_ruin_only_a_global_capture(void)
{
    try_unsafe_calls(CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_GLOBAL, false);
    try_unsafe_calls(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_GLOBAL, true);
}

static void a_relaxed_thread_leaves_a_capture_alone(void)
{
    const CUstreamCaptureMode global = CU_STREAM_CAPTURE_MODE_GLOBAL,
                              relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
    try_unsafe_calls(global, relaxed, true);
    check_case("take_snapshot");
    expect_intrusion(global, (struct intrusion){take_snapshot, relaxed, CUDA_SUCCESS}, true);
    check_case("load_code");
    expect_intrusion(global, (struct intrusion){load_code, relaxed, CUDA_SUCCESS}, true);
}

static void a_captured_launch_runs_with_its_graph(void)
{
    CUdeviceptr value = gpu_zeros(sizeof(int));
    CUfunction increment = gpu_kernel("conformance_increment");
    CUstream stream;
    REQUIRE(CU(cuStreamCreate)(&stream, CU_STREAM_DEFAULT));
    REQUIRE(CU(cuStreamBeginCapture)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(gpu_increment(increment, value, stream));

    CUstreamCaptureStatus status;
    EXPECT_RESULT(CU(cuStreamIsCapturing)(NULL, &status), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    REQUIRE(CU(cuStreamIsCapturing)(gpu.stream, &status));
    EXPECT_EQUAL(status, CU_STREAM_CAPTURE_STATUS_NONE);
    REQUIRE(CU(cuStreamIsCapturing)(stream, &status));
    EXPECT_EQUAL(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);

    CUgraph graph;
    CUgraphExec instance;
    REQUIRE(CU(cuStreamEndCapture)(stream, &graph));
    REQUIRE(CU(cuGraphInstantiateWithFlags)(&instance, graph, 0));
    REQUIRE(CU(cuCtxSynchronize)());
    EXPECT_EQUAL(gpu_read_int(value), 0);
    for (int launch = 0; launch < 2; launch++)
        REQUIRE(CU(cuGraphLaunch)(instance, gpu.stream));
    EXPECT_EQUAL(gpu_read_int(value), 2);
}

static void count_call(void *calls)
{
    ++*(atomic_int *)calls;
}

static void a_user_object_lasts_as_long_as_its_graphs_instances(void)
{
    static atomic_int calls;
    CUfunction increment = gpu_kernel("conformance_increment");
    CUdeviceptr value = gpu_zeros(sizeof(int));
    REQUIRE(CU(cuStreamBeginCapture)(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    PFN_cuStreamGetCaptureInfo_v11030 get_capture = gpu_function("cuStreamGetCaptureInfo_v2");
    CUstreamCaptureStatus status;
    CUgraph graph;
    CUuserObject object;
    REQUIRE(get_capture(gpu.stream, &status, NULL, &graph, NULL, NULL));
    REQUIRE(
        CU(cuUserObjectCreate)(&object, &calls, count_call, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    REQUIRE(CU(cuGraphRetainUserObject)(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    REQUIRE(gpu_increment(increment, value, gpu.stream));
    REQUIRE(CU(cuStreamEndCapture)(gpu.stream, &graph));

    CUgraphExec instance;
    REQUIRE(CU(cuGraphInstantiateWithFlags)(&instance, graph, 0));
    REQUIRE(CU(cuGraphDestroy)(graph));
    struct blocker blocker = gpu_block();
    REQUIRE(CU(cuGraphLaunch)(instance, blocker.stream));
    REQUIRE(CU(cuGraphExecDestroy)(instance));
    usleep(50000);
    EXPECT_EQUAL(calls, 0);
    gpu_unblock(blocker);
    REQUIRE(CU(cuCtxSynchronize)());
    for (int polls = 0; !calls && polls < 2000; polls++)
        usleep(1000);
    EXPECT_EQUAL(calls, 1);
}

const struct check capture_checks[] = {
    CHECK(unsafe_calls_ruin_only_a_global_capture),
    CHECK(a_relaxed_thread_leaves_a_capture_alone),
    CHECK(a_captured_launch_runs_with_its_graph),
    CHECK(a_user_object_lasts_as_long_as_its_graphs_instances),
    {0},
};
