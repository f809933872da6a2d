/* Arrays, textures and surfaces are only handles here: no kernel can use one. */
#include "tests/sim/driver/entry.h"

static CUresult give_handle(unsigned long long *handle)
{
    static unsigned long long last;
    *handle = ++last;
    return CUDA_SUCCESS;
}

static char any_array;

static CUresult give_array(CUarray *array, const void *description)
{
    if (!array || !description)
        return CUDA_ERROR_INVALID_VALUE;
    *array = (CUarray)&any_array;
    return CUDA_SUCCESS;
}

CUresult sim_array_create(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *description)
{
    return give_array(array, description);
}

CUresult sim_array_create_3d(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *description)
{
    return give_array(array, description);
}

CUresult sim_mipmapped_array_create(CUmipmappedArray *array,
                                    const CUDA_ARRAY3D_DESCRIPTOR *description, unsigned levels)
{
    (void)levels;
    if (!array || !description)
        return CUDA_ERROR_INVALID_VALUE;
    *array = (CUmipmappedArray)&any_array;
    return CUDA_SUCCESS;
}

CUresult sim_texture_create(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                            const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    (void)view;
    return texture && resource && sampling ? give_handle(texture) : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_surface_create(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource)
{
    bool valid = surface && resource && resource->resType == CU_RESOURCE_TYPE_ARRAY;
    return valid ? give_handle(surface) : CUDA_ERROR_INVALID_VALUE;
}
