/* The entry points that allocate memory, free it, or make textures of it. */
#include "preload/library/core/real_driver.h"
#include "preload/library/core/state.h"
#include "preload/library/hooks/repeat_with_room.h"
#include "preload/library/hooks/startup.h"
#include "preload/library/hooks/table.h"
#include "preload/library/objects/allocations.h"
#include "preload/library/objects/texture.h"
#include "preload/library/tuning/snapshot.h"

#define RETURN_ALLOCATION(bytes, ...)                                                              \
    snapshot_reap();                                                                               \
    CALL_WITH_ROOM(result, NULL, bytes, __VA_ARGS__);                                              \
    allocations_forget();                                                                          \
    return result

CUresult hook_memory_allocate(CUdeviceptr *address, size_t size)
{
    RETURN_ALLOCATION(size, memory_allocate, address, size);
}

CUresult hook_memory_allocate_pitched(CUdeviceptr *address, size_t *pitch, size_t width,
                                      size_t height, unsigned element_size)
{
    RETURN_ALLOCATION(width * height, memory_allocate_pitched, address, pitch, width, height,
                      element_size);
}

CUresult hook_memory_allocate_async(CUdeviceptr *address, size_t size, CUstream stream)
{
    RETURN_ALLOCATION(size, memory_allocate_async, address, size, stream);
}

CUresult hook_memory_allocate_async_ptsz(CUdeviceptr *address, size_t size, CUstream stream)
{
    RETURN_ALLOCATION(size, memory_allocate_async_ptsz, address, size, stream);
}

CUresult hook_pool_allocate(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    RETURN_ALLOCATION(size, pool_allocate, address, size, pool, stream);
}

CUresult hook_pool_allocate_ptsz(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream)
{
    RETURN_ALLOCATION(size, pool_allocate_ptsz, address, size, pool, stream);
}

CUresult hook_memory_create(CUmemGenericAllocationHandle *handle, size_t size,
                            const CUmemAllocationProp *properties, unsigned long long flags)
{
    RETURN_ALLOCATION(size, memory_create, handle, size, properties, flags);
}

/* A snapshot may be copying memory that the application's own work never touches. */
#define RETURN_REMOVAL(removal, ...)                                                               \
    allocations_forget();                                                                          \
    if (!held_memory_begin_removal(&(removal)))                                                    \
        return CUDA_SUCCESS;                                                                       \
    CUresult result = REAL_DRIVER_CALL(__VA_ARGS__);                                               \
    held_memory_end_removal(&(removal));                                                           \
    return result

CUresult hook_memory_free(CUdeviceptr address)
{
    struct removal removal = {.kind = REMOVAL_FREE, .address = address};
    RETURN_REMOVAL(removal, memory_free, address);
}

CUresult hook_memory_free_async(CUdeviceptr address, CUstream stream)
{
    struct removal removal = {.kind = REMOVAL_FREE_ON_STREAM, .address = address, .stream = stream};
    RETURN_REMOVAL(removal, memory_free_async, address, stream);
}

CUresult hook_memory_free_async_ptsz(CUdeviceptr address, CUstream stream)
{
    struct removal removal = {.kind = REMOVAL_FREE_ON_STREAM,
                              .address = address,
                              .stream = stream ? stream : CU_STREAM_PER_THREAD};
    RETURN_REMOVAL(removal, memory_free_async_ptsz, address, stream);
}

CUresult hook_host_free(void *address)
{
    struct removal removal = {.kind = REMOVAL_FREE, .address = (uintptr_t)address};
    RETURN_REMOVAL(removal, host_free, address);
}

CUresult hook_host_unregister(void *address)
{
    struct removal removal = {.kind = REMOVAL_FREE, .address = (uintptr_t)address};
    RETURN_REMOVAL(removal, host_unregister, address);
}

CUresult hook_ipc_close(CUdeviceptr address)
{
    struct removal removal = {.kind = REMOVAL_FREE, .address = address};
    RETURN_REMOVAL(removal, ipc_close, address);
}

CUresult hook_memory_unmap(CUdeviceptr address, size_t size)
{
    struct removal removal = {.kind = REMOVAL_UNMAP, .address = address, .size = size};
    RETURN_REMOVAL(removal, memory_unmap, address, size);
}

static CUresult note_texture(CUresult result, const unsigned long long *handle)
{
    if (result == CUDA_SUCCESS && startup_ensure() && process_state.policy)
        texture_note(*handle);
    return result;
}

CUresult hook_texture_create(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                             const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    return note_texture(REAL_DRIVER_CALL(texture_create, texture, resource, sampling, view),
                        texture);
}

CUresult hook_surface_create(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource)
{
    return note_texture(REAL_DRIVER_CALL(surface_create, surface, resource), surface);
}
