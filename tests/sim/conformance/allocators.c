#include "tests/sim/conformance/allocators.h"

#include "tests/sim/conformance/gpu.h"

static CUdeviceptr allocate_from_pool(size_t size)
{
    CUdeviceptr address;
    REQUIRE(CU(cuMemAllocAsync)(&address, size, gpu.stream));
    REQUIRE(CU(cuStreamSynchronize)(gpu.stream));
    return address;
}

static CUdeviceptr allocate_managed(size_t size)
{
    CUdeviceptr address;
    REQUIRE(CU(cuMemAllocManaged)(&address, size, CU_MEM_ATTACH_GLOBAL));
    return address;
}

static CUdeviceptr allocate_pinned(size_t size)
{
    void *pointer;
    REQUIRE(CU(cuMemAllocHost)(&pointer, size));
    return (CUdeviceptr)pointer;
}

static CUdeviceptr allocate_mapped(size_t size)
{
    CUdeviceptr address = gpu_reserve(size, 0);
    gpu_map_new(address, size);
    return address;
}

const struct allocator allocators[] = {
    {"cuMemAlloc", gpu_zeros},
    {"cuMemAllocAsync", allocate_from_pool},
    {"cuMemAllocManaged", allocate_managed},
    {"cuMemAllocHost", allocate_pinned},
    {"cuMemMap", allocate_mapped},
    {0},
};
