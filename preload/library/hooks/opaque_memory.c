/* The entry points that take GPU memory without giving its address: arrays, contexts and their
 * limits. Only the driver knows how much each needs. */
#include "preload/library/hooks/repeat_with_room.h"
#include "preload/library/hooks/table.h"

CUresult hook_array_create(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *description)
{
    CALL_WITH_ROOM(result, NULL, 0, array_create, array, description);
    return result;
}

CUresult hook_array_create_3d(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *description)
{
    CALL_WITH_ROOM(result, NULL, 0, array_create_3d, array, description);
    return result;
}

CUresult hook_mipmapped_array_create(CUmipmappedArray *array,
                                     const CUDA_ARRAY3D_DESCRIPTOR *description, unsigned levels)
{
    CALL_WITH_ROOM(result, NULL, 0, mipmapped_array_create, array, description, levels);
    return result;
}

CUresult hook_context_set_limit(CUlimit limit, size_t value)
{
    CALL_WITH_ROOM(result, NULL, 0, context_set_limit, limit, value);
    return result;
}

CUresult hook_context_create_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    CALL_WITH_ROOM(result, &device, 0, context_create_v2, context, flags, device);
    return result;
}

CUresult hook_context_create_v3(CUcontext *context, CUexecAffinityParam *affinities, int count,
                                unsigned flags, CUdevice device)
{
    CALL_WITH_ROOM(result, &device, 0, context_create_v3, context, affinities, count, flags,
                   device);
    return result;
}

CUresult hook_context_create_v4(CUcontext *context, struct CUctxCreateParams_st *parameters,
                                unsigned flags, CUdevice device)
{
    CALL_WITH_ROOM(result, &device, 0, context_create_v4, context, parameters, flags, device);
    return result;
}

CUresult hook_primary_retain(CUcontext *context, CUdevice device)
{
    CALL_WITH_ROOM(result, &device, 0, primary_retain, context, device);
    return result;
}
