/* The entry points that allocate memory, and the one that takes it away without waiting for the
 * work that uses it. */
#include "preload/library/hooks.h"
#include "preload/library/snapshot.h"
#include "preload/library/standby.h"

/* A tuner that waits for the next key holds a context, whose memory the application may need. */
#define RETURN_ALLOCATION(...)                                                                     \
    unsigned dismissed = standby_dismissed;                                                        \
    CUresult result = HOOKS_FORWARD(__VA_ARGS__);                                                  \
    return result == CUDA_ERROR_OUT_OF_MEMORY && standby_dismiss_all(dismissed)                    \
               ? HOOKS_FORWARD(__VA_ARGS__)                                                        \
               : result

CUresult hook_memory_allocate(CUdeviceptr *address, size_t size)
{
    RETURN_ALLOCATION(memory_allocate, address, size);
}

CUresult hook_memory_allocate_pitched(CUdeviceptr *address, size_t *pitch, size_t width,
                                      size_t height, unsigned element_size)
{
    RETURN_ALLOCATION(memory_allocate_pitched, address, pitch, width, height, element_size);
}

CUresult hook_memory_allocate_async(CUdeviceptr *address, size_t size, CUstream stream)
{
    RETURN_ALLOCATION(memory_allocate_async, address, size, stream);
}

CUresult hook_memory_allocate_async_ptsz(CUdeviceptr *address, size_t size, CUstream stream)
{
    RETURN_ALLOCATION(memory_allocate_async_ptsz, address, size, stream);
}

CUresult hook_pool_allocate(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    RETURN_ALLOCATION(pool_allocate, address, size, pool, stream);
}

CUresult hook_pool_allocate_ptsz(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream)
{
    RETURN_ALLOCATION(pool_allocate_ptsz, address, size, pool, stream);
}

CUresult hook_memory_create(CUmemGenericAllocationHandle *handle, size_t size,
                            const CUmemAllocationProp *properties, unsigned long long flags)
{
    RETURN_ALLOCATION(memory_create, handle, size, properties, flags);
}

/* A snapshot may be copying a chunk that the application's own work never touches. */
CUresult hook_memory_unmap(CUdeviceptr address, size_t size)
{
    bool excluded = snapshot_exclude();
    CUresult result = HOOKS_FORWARD(memory_unmap, address, size);
    if (excluded)
        snapshot_leave();
    return result;
}
