#include "preload/library/core/call.h"

#include "preload/library/core/real_driver.h"

atomic_uint call_possible_captures;

static bool unpack_extra(void *const *extra, const struct parameter_layout *layout, void **spread)
{
    void *packed = NULL;
    const size_t *size = NULL;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return false;
    }
    if (!packed || !size || *size < layout->bytes)
        return false;
    parameter_layout_spread(layout, packed, spread);
    return true;
}

static bool has_whole_clusters(const struct shape *shape)
{
    const uint32_t *grid = shape->grid;
    const uint32_t *cluster = shape->cluster;
    return (!cluster[0] || grid[0] % cluster[0] == 0) &&
           (!cluster[1] || grid[1] % cluster[1] == 0) && (!cluster[2] || grid[2] % cluster[2] == 0);
}

bool call_unpack_rest(struct call *call, const struct parameter_layout *layout,
                      void *spread[SIGNATURE_MAX_PARAMETERS])
{
    const struct launch *launch = &call->launch;
    if (!has_whole_clusters(&launch->shape) || launch->attribute_count > LAUNCH_MAX_ATTRIBUTES)
        return false;
    /* Device code will edit this node's grid and arguments, knowing only the original. */
    for (unsigned i = 0; i < launch->attribute_count; i++)
        if (launch->attributes[i].id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
            return false;
    if (call->extra)
        return !call->parameters && unpack_extra(call->extra, layout, spread);
    return call->parameters || !layout->count;
}

CUresult call_forward(const struct call *call)
{
    if (!real_driver_ready())
        return CUDA_ERROR_NOT_INITIALIZED;
    if (call_node(call))
        return call->node->launch(call->node);
    const struct driver *next = &real_driver;
    CUfunction function = call->launch.function;
    const uint32_t *grid = call->launch.shape.grid;
    const uint32_t *block = call->launch.shape.block;
    uint32_t shared = call->launch.shape.shared;
    if (call->entry == CALL_PLAIN)
        return (call->per_thread ? next->launch_kernel_ptsz : next->launch_kernel)(
            function, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared, call->stream,
            call->parameters, call->extra);
    if (call->entry == CALL_COOPERATIVE)
        return (call->per_thread ? next->launch_cooperative_ptsz : next->launch_cooperative)(
            function, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared, call->stream,
            call->parameters);
    PFN_cuLaunchKernelEx_v11060 launch = call->per_thread ? next->launch_ex_ptsz : next->launch_ex;
    return launch ? launch(call->config, function, call->parameters, call->extra)
                  : CUDA_ERROR_NOT_SUPPORTED;
}
