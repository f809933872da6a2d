/* The ways to launch, what kernels compute, and how events time them. */
#include "tests/sim/conformance/gpu.h"

#include <cudaTypedefs.h>
#include <stdio.h>
#include <stdlib.h>

static void launch_through(const char *plain, const char *configured, const char *cooperative)
{
    PFN_cuLaunchKernel_v4000 launch = gpu_function(plain);
    PFN_cuLaunchKernelEx_v11060 launch_configured = gpu_function(configured);
    PFN_cuLaunchCooperativeKernel_v9000 launch_cooperative = gpu_function(cooperative);
    CUfunction function = gpu_kernel("conformance_increment");
    struct {
        CUdeviceptr values;
        int count;
    } packed = {gpu_zeros(sizeof(int)), 1};
    void *arguments[] = {&packed.values, &packed.count};
    size_t size = sizeof packed.values + sizeof packed.count;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, NULL, NULL, 0};

    check_case(plain);
    REQUIRE(launch(function, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    REQUIRE(launch(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
    REQUIRE(launch_configured(&config, function, arguments, NULL));
    REQUIRE(launch_cooperative(function, 1, 1, 1, 1, 1, 1, 0, NULL, arguments));
    /* Arguments are read by the call, not when the kernel runs. */
    packed.count = 0;
    REQUIRE(CU(cuCtxSynchronize)());
    EXPECT_EQUAL(gpu_read_int(packed.values), 4);
}

static void every_entry_point_launches_once(void)
{
    launch_through("cuLaunchKernel", "cuLaunchKernelEx", "cuLaunchCooperativeKernel");
    launch_through("cuLaunchKernel_ptsz", "cuLaunchKernelEx_ptsz",
                   "cuLaunchCooperativeKernel_ptsz");
}

/* Adds 1 to each of 0 to 99, and their sum to the total. */
static CUresult launch_sum(unsigned threads, unsigned shared, CUdeviceptr total)
{
    int values[100];
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = (int)i;
    struct {
        CUdeviceptr values;
        short count;
    } span = {gpu_zeros(sizeof values), COUNT(values)};
    gpu_write(span.values, values, sizeof values);
    return CU(cuLaunchKernel)(gpu_kernel(GPU_SUM_SYMBOL), 1, 1, 1, threads, 1, 1, shared,
                              gpu.stream, (void *[]){&(char){1}, &span, &total}, NULL);
}

static CUresult launch_grid_sum(unsigned blocks, CUdeviceptr seen)
{
    CUdeviceptr total = gpu_zeros(sizeof(int));
    return CU(cuLaunchCooperativeKernel)(gpu_kernel("conformance_grid_sum"), blocks, 1, 1, 64, 1, 1,
                                         0, gpu.stream, (void *[]){&total, &seen});
}

/* The original is launched after a variant has been refused. */
static void a_refused_launch_leaves_no_trace(void)
{
    CUdeviceptr total = gpu_zeros(sizeof(float));
    EXPECT(launch_sum(256, 64, total), "a block over the launch bound was accepted");
    EXPECT_RESULT(launch_sum(0, 64, total), CUDA_ERROR_INVALID_VALUE);
    EXPECT_RESULT(launch_sum(128, 64 << 10, total), CUDA_ERROR_INVALID_VALUE);
    EXPECT_RESULT(launch_grid_sum(1 << 20, 0), CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);

    REQUIRE(CU(cuFuncSetAttribute)(gpu_kernel(GPU_SUM_SYMBOL),
                                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 64 << 10));
    REQUIRE(launch_sum(128, 64 << 10, total));
    float sum;
    gpu_read(&sum, total, sizeof sum);
    EXPECT(sum == 5050, "the sum is %g", sum);
}

static void kernels_meet_and_round_as_on_a_gpu(void)
{
    int seen[8];
    CUdeviceptr memory = gpu_zeros(sizeof seen);
    REQUIRE(launch_grid_sum(COUNT(seen), memory));
    gpu_read(seen, memory, sizeof seen);
    for (size_t block = 0; block < COUNT(seen); block++)
        EXPECT_EQUAL(seen[block], 28 + block);

    /* Each lies halfway between two narrow values, and goes to the even one. */
    float values[] = {2051, 257};
    gpu_write(memory, values, sizeof values);
    REQUIRE(gpu_run(gpu_kernel("conformance_narrow"), 1, (void *[]){&memory}));
    gpu_read(values, memory, sizeof values);
    EXPECT(values[0] == 2052 && values[1] == 256, "rounded to %g and %g", values[0], values[1]);
}

/* The least of several, since other work on the GPU only adds time. */
static float time_delay(long long cycles)
{
    CUevent start = gpu_event(), end = gpu_event();
    CUfunction delay = gpu_kernel("conformance_delay");
    float least_ms = 0;
    for (int sample = 0; sample < 7; sample++) {
        float ms;
        REQUIRE(CU(cuEventRecord)(start, gpu.stream));
        REQUIRE(gpu_launch(delay, 1, gpu.stream, (void *[]){&cycles}));
        REQUIRE(CU(cuEventRecord)(end, gpu.stream));
        REQUIRE(CU(cuEventSynchronize)(end));
        REQUIRE(CU(cuEventElapsedTime)(&ms, start, end));
        least_ms = sample == 0 || ms < least_ms ? ms : least_ms;
    }
    return least_ms;
}

static void events_follow_their_stream(void)
{
    CUevent event = gpu_event();
    struct blocker blocker = gpu_block();
    REQUIRE(CU(cuEventRecord)(event, blocker.stream));
    EXPECT_RESULT(CU(cuEventQuery)(event), CUDA_ERROR_NOT_READY);
    EXPECT_RESULT(CU(cuEventElapsedTime)(&(float){0}, event, event), CUDA_ERROR_NOT_READY);
    gpu_unblock(blocker);
    EXPECT_RESULT(CU(cuEventQuery)(event), CUDA_SUCCESS);

    float long_ms = time_delay(1000000), short_ms = time_delay(250000);
    EXPECT(long_ms > 2 * short_ms && long_ms < 8 * short_ms,
           "a delay took %g ms, and one four times as long %g ms", short_ms, long_ms);
}

static void launch_early(CUfunction function, void **arguments)
{
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, gpu.stream, &early, 1};
    REQUIRE(CU(cuLaunchKernelEx)(&config, function, arguments, NULL));
}

/* A winner with `overlap` follows whatever the application has queued. */
static void an_early_kernel_waits_for_all_earlier_work(void)
{
    enum {
        KERNEL,
        KERNEL_WITHOUT_WAIT,
        OTHER_STREAM,
        FILL,
        CASES
    };
    int major;
    REQUIRE(CU(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    if (major < 9) {
        puts("this GPU starts no kernel early");
        exit(CHECK_SKIPPED);
    }
    CUfunction write = gpu_kernel("conformance_write_late");
    CUfunction delay = gpu_kernel("conformance_delay");
    CUfunction copy = gpu_kernel("conformance_copy_after_wait");
    CUdeviceptr source = gpu_zeros(sizeof(int)), target = gpu_zeros(sizeof(int));
    CUstream other = gpu_stream();
    CUevent event = gpu_event();
    for (int value = 1; value <= 5 * CASES; value++) {
        int way = value % CASES;
        int written = way == FILL ? 0 : value;
        REQUIRE(gpu_launch(write, 1, way == OTHER_STREAM ? other : gpu.stream,
                           (void *[]){&source, &written}));
        if (way == KERNEL_WITHOUT_WAIT)
            launch_early(delay, (void *[]){&(long long){0}});
        if (way == OTHER_STREAM) {
            REQUIRE(CU(cuEventRecord)(event, other));
            REQUIRE(CU(cuStreamWaitEvent)(gpu.stream, event, 0));
        }
        if (way == FILL)
            REQUIRE(CU(cuMemsetD8Async)(source, (unsigned char)value, 1, gpu.stream));
        launch_early(copy, (void *[]){&target, &source});
        EXPECT_EQUAL(gpu_read_int(target), value);
    }
}

const struct check launch_checks[] = {
    CHECK(every_entry_point_launches_once),
    CHECK(a_refused_launch_leaves_no_trace),
    CHECK(kernels_meet_and_round_as_on_a_gpu),
    CHECK(events_follow_their_stream),
    CHECK(an_early_kernel_waits_for_all_earlier_work),
    {0},
};
