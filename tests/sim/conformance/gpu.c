#include "tests/sim/conformance/gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

struct gpu gpu;

const CUmemAllocationProp gpu_shareable = {
    .type = CU_MEM_ALLOCATION_TYPE_PINNED,
    .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
    .location.type = CU_MEM_LOCATION_TYPE_DEVICE,
};

__asm__(".pushsection .rodata\n"
        ".globl gpu_image, gpu_image_end\n"
        ".balign 16\n"
        "gpu_image: .incbin \"kernels.fatbin\"\n"
        "gpu_image_end:\n"
        ".popsection\n");

bool gpu_open_driver(void)
{
    gpu.driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!gpu.driver) {
        fprintf(stderr, "skipped: %s\n", dlerror());
        return false;
    }
    CUresult result = CU(cuInit)(0);
    if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY) {
        fprintf(stderr, "skipped: no GPU (cuInit gave %d)\n", result);
        return false;
    }
    REQUIRE(result);
    return true;
}

void *gpu_function(const char *symbol)
{
    void *function = dlsym(gpu.driver, symbol);
    check_require(EXPECT(function, "the driver lacks %s", symbol));
    return function;
}

void gpu_start(void)
{
    REQUIRE(CU(cuDevicePrimaryCtxRetain)(&gpu.context, 0));
    REQUIRE(CU(cuCtxSetCurrent)(gpu.context));
    REQUIRE(CU(cuModuleLoadData)(&gpu.module, gpu_image));
    gpu.stream = gpu_stream();
}

CUstream gpu_stream(void)
{
    CUstream stream;
    REQUIRE(CU(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

CUevent gpu_event(void)
{
    CUevent event;
    REQUIRE(CU(cuEventCreate)(&event, CU_EVENT_DEFAULT));
    return event;
}

CUfunction gpu_kernel(const char *symbol)
{
    CUfunction function;
    REQUIRE(CU(cuModuleGetFunction)(&function, gpu.module, symbol));
    return function;
}

CUlibrary gpu_library(const void *image)
{
    CUlibrary library;
    REQUIRE(CU(cuLibraryLoadData)(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    return library;
}

CUkernel gpu_library_kernel(CUlibrary library, const char *symbol)
{
    CUkernel kernel;
    REQUIRE(CU(cuLibraryGetKernel)(&kernel, library, symbol));
    return kernel;
}

static CUresult finish(CUresult queued)
{
    return queued ? queued : CU(cuStreamSynchronize)(gpu.stream);
}

CUdeviceptr gpu_zeros(size_t size)
{
    CUdeviceptr address;
    REQUIRE(CU(cuMemAlloc)(&address, size));
    REQUIRE(finish(CU(cuMemsetD8Async)(address, 0, size, gpu.stream)));
    return address;
}

void gpu_write(CUdeviceptr address, const void *bytes, size_t size)
{
    REQUIRE(finish(CU(cuMemcpyAsync)(address, (CUdeviceptr)bytes, size, gpu.stream)));
}

void gpu_read(void *bytes, CUdeviceptr address, size_t size)
{
    REQUIRE(finish(CU(cuMemcpyDtoHAsync)(bytes, address, size, gpu.stream)));
}

int gpu_read_int(CUdeviceptr address)
{
    int value;
    gpu_read(&value, address, sizeof value);
    return value;
}

CUresult gpu_launch(CUfunction function, unsigned threads, CUstream stream, void **arguments)
{
    return CU(cuLaunchKernel)(function, 1, 1, 1, threads, 1, 1, 0, stream, arguments, NULL);
}

CUresult gpu_run(CUfunction function, unsigned threads, void **arguments)
{
    return finish(gpu_launch(function, threads, gpu.stream, arguments));
}

CUresult gpu_increment(CUfunction function, CUdeviceptr address, CUstream stream)
{
    return gpu_launch(function, 1, stream, (void *[]){&address, &(int){1}});
}

CUdeviceptr gpu_reserve(size_t size, CUdeviceptr hint)
{
    CUdeviceptr address;
    REQUIRE(CU(cuMemAddressReserve)(&address, size, 0, hint, 0));
    return address;
}

CUmemGenericAllocationHandle gpu_create(size_t size)
{
    CUmemGenericAllocationHandle handle;
    REQUIRE(CU(cuMemCreate)(&handle, size, &gpu_shareable, 0));
    return handle;
}

void gpu_map(CUdeviceptr address, size_t size, CUmemGenericAllocationHandle handle,
             CUmemAccess_flags access)
{
    REQUIRE(CU(cuMemMap)(address, size, 0, handle, 0));
    CUmemAccessDesc grant = {gpu_shareable.location, access};
    REQUIRE(CU(cuMemSetAccess)(address, size, &grant, 1));
}

CUmemGenericAllocationHandle gpu_map_new(CUdeviceptr address, size_t size)
{
    CUmemGenericAllocationHandle handle = gpu_create(size);
    gpu_map(address, size, handle, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return handle;
}

struct blocker gpu_block_stream(CUstream stream)
{
    int *flags;
    REQUIRE(CU(cuMemAllocHost)((void **)&flags, 2 * sizeof *flags));
    flags[0] = flags[1] = 0;
    struct blocker blocker = {stream, &flags[0], &flags[1]};
    REQUIRE(gpu_launch(gpu_kernel("conformance_await"), 1, blocker.stream,
                       (void *[]){&blocker.started, &blocker.released}));
    for (int ms = 0; ms < 3000 && !*blocker.started; ms++)
        usleep(1000);
    check_require(EXPECT(*blocker.started, "a launched kernel did not start"));
    return blocker;
}

struct blocker gpu_block(void)
{
    return gpu_block_stream(gpu_stream());
}

void gpu_unblock(struct blocker blocker)
{
    *blocker.released = 1;
    REQUIRE(CU(cuStreamSynchronize)(blocker.stream));
    /* A GPU has few hardware queues, and streams that share one hold each other up. */
    REQUIRE(CU(cuStreamDestroy)(blocker.stream));
}
