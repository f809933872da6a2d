/* Which calls wait for every running kernel. Beside a kernel that waits for the host, they hang. */
#include "preload/cuda/driver.h"
#include "tests/sim/conformance/gpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* A call that is still out after so long counts as waiting. The longer time is for calls that
     * should return, so that a busy machine fails neither kind. */
    SHORT_PATIENCE_MS = 100,
    LONG_PATIENCE_MS = 1000,
    FIRST_WITH_CONTEXT_EVENTS = 12050,
};

/* Made while nothing runs. */
static struct {
    CUdeviceptr block, spare;
    void *pinned;
    CUmodule module;
    CUfunction increment;
    CUkernel unloaded;
} ready;

static void prepare(void)
{
    ready.block = gpu_zeros(2 * GPU_PAGE);
    ready.spare = gpu_zeros(2 * GPU_PAGE);
    REQUIRE(CU(cuMemAllocHost)(&ready.pinned, 2 * GPU_PAGE));
    REQUIRE(CU(cuModuleLoadData)(&ready.module, gpu_image));
    REQUIRE(CU(cuModuleGetFunction)(&(CUfunction){0}, ready.module, GPU_SUM_SYMBOL));
    ready.increment = gpu_kernel("conformance_increment");
    ready.unloaded = gpu_library_kernel(gpu_library(gpu_image), "conformance_increment");
}

struct errand {
    void (*run)(void);
    pthread_t thread;
    atomic_bool begun, done;
};

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    REQUIRE(CU(cuCtxSetCurrent)(gpu.context));
    errand->begun = true;
    errand->run();
    errand->done = true;
    return NULL;
}

/* Gives whether the errand is still out when patience ends. */
static bool is_held_up(struct errand *errand, unsigned patience_ms)
{
    check_require(EXPECT_EQUAL(pthread_create(&errand->thread, NULL, run_errand, errand), 0));
    for (unsigned ms = 0; ms < patience_ms && !errand->done; ms += errand->begun)
        usleep(1000);
    return !errand->done;
}

static void expect_waiting(const struct check *calls, bool should_wait)
{
    for (; calls->name; calls++) {
        check_case(calls->name);
        prepare();
        struct blocker blocker = gpu_block();
        struct errand errand = {.run = calls->run};
        bool waited = is_held_up(&errand, should_wait ? SHORT_PATIENCE_MS : LONG_PATIENCE_MS);
        EXPECT(waited == should_wait, "%s for a running kernel",
               waited ? "waited" : "did not wait");
        gpu_unblock(blocker);
        pthread_join(errand.thread, NULL);
        REQUIRE(CU(cuCtxSynchronize)());
    }
}

static void free_device_memory(void)
{
    REQUIRE(CU(cuMemFree)(ready.block));
}

static void free_pinned_memory(void)
{
    REQUIRE(CU(cuMemFreeHost)(ready.pinned));
}

static void load_module(void)
{
    REQUIRE(CU(cuModuleLoadData)(&(CUmodule){0}, gpu_image));
}

static void unload_module(void)
{
    REQUIRE(CU(cuModuleUnload)(ready.module));
}

static void launch_unloaded_kernel(void)
{
    REQUIRE(gpu_increment((CUfunction)ready.unloaded, ready.block, gpu.stream));
}

static void freeing_and_loading_wait(void)
{
    static const struct check calls[] = {
        CHECK(free_device_memory), CHECK(free_pinned_memory),     CHECK(load_module),
        CHECK(unload_module),      CHECK(launch_unloaded_kernel), {0},
    };
    expect_waiting(calls, true);
}

static void allocate(void)
{
    REQUIRE(CU(cuMemAlloc)(&(CUdeviceptr){0}, 2 * GPU_PAGE));
}

static void allocate_pinned(void)
{
    REQUIRE(CU(cuMemHostAlloc)(&(void *){0}, GPU_PAGE, 0));
}

static void use_pool(void)
{
    CUdeviceptr address;
    REQUIRE(CU(cuMemAllocAsync)(&address, GPU_PAGE, gpu.stream));
    REQUIRE(CU(cuMemFreeAsync)(address, gpu.stream));
}

static void copy(void)
{
    REQUIRE(CU(cuMemcpyAsync)(ready.spare, ready.block, GPU_PAGE, gpu.stream));
    REQUIRE(CU(cuMemcpyDtoHAsync)(ready.pinned, ready.spare, GPU_PAGE, gpu.stream));
    REQUIRE(CU(cuStreamSynchronize)(gpu.stream));
}

static void map_export_and_release(void)
{
    CUdeviceptr address = gpu_reserve(GPU_PAGE, 0);
    CUmemGenericAllocationHandle handle = gpu_map_new(address, GPU_PAGE);
    int descriptor;
    REQUIRE(CU(cuMemExportToShareableHandle)(&descriptor, handle,
                                             gpu_shareable.requestedHandleTypes, 0));
    close(descriptor);
    REQUIRE(CU(cuMemUnmap)(address, GPU_PAGE));
    REQUIRE(CU(cuMemAddressFree)(address, GPU_PAGE));
    REQUIRE(CU(cuMemRelease)(handle));
}

static void use_event(void)
{
    CUevent event = gpu_event();
    REQUIRE(CU(cuEventRecord)(event, gpu.stream));
    REQUIRE(CU(cuEventDestroy)(event));
}

static void launch_loaded_kernel(void)
{
    REQUIRE(gpu_increment(ready.increment, ready.block, gpu.stream));
}

static void the_calls_of_a_snapshot_do_not_wait(void)
{
    static const struct check calls[] = {
        CHECK(allocate),
        CHECK(allocate_pinned),
        CHECK(use_pool),
        CHECK(copy),
        CHECK(map_export_and_release),
        CHECK(use_event),
        CHECK(launch_loaded_kernel),
        {0},
    };
    expect_waiting(calls, false);
}

static void a_waiting_load_holds_up_other_threads(void)
{
    prepare();
    struct blocker blocker = gpu_block();
    struct errand load = {.run = load_module}, launch = {.run = launch_loaded_kernel};
    EXPECT(is_held_up(&load, 3 * SHORT_PATIENCE_MS), "the load did not wait");
    EXPECT(is_held_up(&launch, SHORT_PATIENCE_MS), "the launch passed the load");
    gpu_unblock(blocker);
    pthread_join(load.thread, NULL);
    pthread_join(launch.thread, NULL);
    EXPECT_EQUAL(gpu_read_int(ready.block), 1);
}

static CUevent context_event;

static void record_context(void)
{
    driver_context_record_event record = gpu_function("cuCtxRecordEvent");
    REQUIRE(record(gpu.context, context_event));
}

static void finish_a_launch(void)
{
    launch_loaded_kernel();
    REQUIRE(CU(cuStreamSynchronize)(gpu.stream));
}

static bool is_reached_within(unsigned patience_ms)
{
    CUresult result = CU(cuEventQuery)(context_event);
    for (unsigned ms = 0; ms < patience_ms && result == CUDA_ERROR_NOT_READY; ms++) {
        usleep(1000);
        result = CU(cuEventQuery)(context_event);
    }
    if (result != CUDA_ERROR_NOT_READY)
        REQUIRE(result);
    return result == CUDA_SUCCESS;
}

static void expect_context_busy(CUstream stream)
{
    struct blocker blocker = gpu_block_stream(stream);
    struct errand record = {.run = record_context}, launch = {.run = finish_a_launch};
    check_require(EXPECT(!is_held_up(&record, LONG_PATIENCE_MS), "the record waited"));
    EXPECT(!is_reached_within(SHORT_PATIENCE_MS), "the event passed a running kernel");
    EXPECT(!is_held_up(&launch, LONG_PATIENCE_MS), "the event held another stream up");
    *blocker.released = 1;
    pthread_join(record.thread, NULL);
    pthread_join(launch.thread, NULL);
    EXPECT(is_reached_within(LONG_PATIENCE_MS), "the event was not reached after the kernel");
}

/* It is how ktune knows that a load will not wait. */
static void a_context_event_tells_of_every_stream(void)
{
    int version;
    REQUIRE(CU(cuDriverGetVersion)(&version));
    if (version < FIRST_WITH_CONTEXT_EVENTS)
        exit(CHECK_SKIPPED);
    prepare();
    /* On a GPU, making a stream may wait for running kernels. */
    CUstream tied;
    REQUIRE(CU(cuStreamCreate)(&tied, CU_STREAM_DEFAULT));
    const struct {
        const char *name;
        CUstream stream;
    } streams[] = {{"non-blocking", gpu_stream()},
                   {"blocking", tied},
                   {"legacy", CU_STREAM_LEGACY},
                   {"per-thread", CU_STREAM_PER_THREAD}};
    REQUIRE(CU(cuEventCreate)(&context_event, CU_EVENT_DISABLE_TIMING));
    record_context();
    EXPECT(is_reached_within(LONG_PATIENCE_MS), "the event was not reached in an idle context");
    for (size_t i = 0; i < COUNT(streams); i++) {
        check_case(streams[i].name);
        expect_context_busy(streams[i].stream);
    }
}

const struct check waiting_checks[] = {
    CHECK(freeing_and_loading_wait),
    CHECK(the_calls_of_a_snapshot_do_not_wait),
    CHECK(a_waiting_load_holds_up_other_threads),
    CHECK(a_context_event_tells_of_every_stream),
    {0},
};
