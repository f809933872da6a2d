/* What the driver tells about a pointer. */
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/memory.h"

CUresult sim_pointer_range(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    const struct sim_allocation *allocation = sim_memory_find(address);
    if (!allocation)
        return CUDA_ERROR_NOT_FOUND;
    if (start)
        *start = allocation->span.start;
    if (size)
        *size = allocation->span.size;
    return CUDA_SUCCESS;
}

CUresult sim_pinned_device_pointer(CUdeviceptr *address, void *pointer, unsigned flags)
{
    const struct sim_allocation *allocation = sim_memory_find((CUdeviceptr)pointer);
    if (!address || flags || !allocation || allocation->kind != SIM_MEMORY_PINNED)
        return CUDA_ERROR_INVALID_VALUE;
    *address = (CUdeviceptr)pointer;
    return CUDA_SUCCESS;
}

CUresult sim_pointer_attribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    const struct sim_allocation *allocation = sim_memory_find(address);
    if (!value || !allocation)
        return CUDA_ERROR_INVALID_VALUE;
    enum sim_memory_kind kind = allocation->kind;
    const struct sim_span *range = kind == SIM_MEMORY_MAPPED ? allocation->home : &allocation->span;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = allocation->context;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = kind == SIM_MEMORY_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)value = address;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        if (kind != SIM_MEMORY_PINNED && kind != SIM_MEMORY_MANAGED)
            return CUDA_ERROR_INVALID_VALUE;
        *(void **)value = (void *)address;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(unsigned long long *)value = allocation->id;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = kind == SIM_MEMORY_MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = allocation->device;
        break;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        /* Any handle that is not null, since the simulation has no pools of its own. */
        *(CUmemoryPool *)value = allocation->is_pooled ? (CUmemoryPool)allocation->context : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)value = range->start;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)value = range->size;
        break;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}
