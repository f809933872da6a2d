/* The runtime's memory calls. Pointers tell the driver the direction of a copy. */
#include "tests/sim/runtime/registry.h"

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    if (devPtr)
        *devPtr = NULL;
    return RUNTIME_CALL(size ? driver.allocate((CUdeviceptr *)devPtr, size) : CUDA_SUCCESS);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    return RUNTIME_CALL(driver.allocate_managed((CUdeviceptr *)devPtr, size, flags));
}

cudaError_t cudaFree(void *devPtr)
{
    return RUNTIME_CALL(driver.free((CUdeviceptr)devPtr));
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    return RUNTIME_CALL(driver.allocate_pinned(pHost, size, flags));
}

cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    return RUNTIME_CALL(driver.allocate_pinned(ptr, size, 0));
}

cudaError_t cudaFreeHost(void *ptr)
{
    return RUNTIME_CALL(driver.free_pinned(ptr));
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    return RUNTIME_CALL(driver.memory_info(free, total));
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    (void)kind;
    return RUNTIME_CALL(driver.copy((CUdeviceptr)dst, (CUdeviceptr)src, count));
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    (void)kind;
    return RUNTIME_CALL(driver.copy_async((CUdeviceptr)dst, (CUdeviceptr)src, count, stream));
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    return RUNTIME_CALL(driver.fill((CUdeviceptr)devPtr, (unsigned char)value, count));
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    return RUNTIME_CALL(
        driver.fill_async((CUdeviceptr)devPtr, (unsigned char)value, count, stream));
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol)
{
    return RUNTIME_CALL(registry_variable((CUdeviceptr *)devPtr, symbol, 0, 0));
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               enum cudaMemcpyKind kind)
{
    (void)kind;
    CUdeviceptr address;
    return RUNTIME_CALL(registry_variable(&address, symbol, offset, count)
                            ?: driver.copy(address, (CUdeviceptr)src, count));
}

cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                 enum cudaMemcpyKind kind)
{
    (void)kind;
    CUdeviceptr address;
    return RUNTIME_CALL(registry_variable(&address, symbol, offset, count)
                            ?: driver.copy((CUdeviceptr)dst, address, count));
}
