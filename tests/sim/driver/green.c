/* A green context is an ordinary one here, with all multiprocessors, that holds the primary one. */
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/entry.h"

struct CUdevResourceDesc_st {
    char unused;
};

static struct CUdevResourceDesc_st whole_device;

CUresult sim_green_resource(CUdevice device, CUdevResource *resource, CUdevResourceType type)
{
    if (!resource || type != CU_DEV_RESOURCE_TYPE_SM)
        return CUDA_ERROR_INVALID_VALUE;
    int count = 0;
    CUresult result =
        sim_device_attribute(&count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    *resource = (CUdevResource){.type = type, .sm.smCount = (unsigned)count};
    return result;
}

CUresult sim_green_describe(CUdevResourceDesc *description, CUdevResource *resources,
                            unsigned count)
{
    if (!description || !resources || count != 1)
        return CUDA_ERROR_INVALID_VALUE;
    *description = &whole_device;
    return CUDA_SUCCESS;
}

CUresult sim_green_create(CUgreenCtx *green, CUdevResourceDesc description, CUdevice device,
                          unsigned flags)
{
    if (!green || description != &whole_device || flags != CU_GREEN_CTX_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;
    CUcontext context;
    CUresult result = sim_primary_retain(&context, device);
    if (result)
        return result;
    result = sim_context_create(&context, 0, device);
    if (result) {
        sim_primary_release(device);
        return result;
    }
    *green = (CUgreenCtx)context;
    return sim_context_pop(NULL);
}

CUresult sim_green_context(CUcontext *context, CUgreenCtx green)
{
    if (!context)
        return CUDA_ERROR_INVALID_VALUE;
    *context = (CUcontext)green;
    return sim_context_status(*context);
}

CUresult sim_green_destroy(CUgreenCtx green)
{
    CUdevice device;
    CUresult result =
        green ? sim_context_device(&device, (CUcontext)green) : CUDA_ERROR_INVALID_CONTEXT;
    if (!result)
        result = sim_context_destroy((CUcontext)green);
    return result ? result : sim_primary_release(device);
}
