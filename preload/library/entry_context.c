/* The entry points that end a context, and with it its modules, functions and winners. */
#include "preload/library/context.h"
#include "preload/library/hooks.h"
#include "preload/library/module.h"
#include "preload/library/profile.h"
#include "preload/library/runtime.h"
#include "preload/library/snapshot.h"

static void forget(CUcontext context)
{
    registry_enter();
    module_forget_context(context);
    context_forget(context);
    registry_leave();
}

static CUresult destroy(const PFN_cuCtxDestroy_v4000 *next, CUcontext context)
{
    if (!hooks_ready() || !*next)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!context || !runtime_start())
        return (*next)(context);
    profile_withhold(context);
    struct snapshot *pending = snapshot_withhold(context);
    forget(context);
    CUresult result = (*next)(context);
    snapshot_resume(pending, result == CUDA_SUCCESS);
    profile_resume(context, result == CUDA_SUCCESS);
    return result;
}

static bool is_active(CUdevice device)
{
    unsigned flags;
    int active;
    return driver.primary_get_state(device, &flags, &active) == CUDA_SUCCESS && active;
}

static CUcontext active_primary(CUdevice device)
{
    CUcontext context;
    if (!is_active(device) || driver.primary_retain(&context, device) != CUDA_SUCCESS)
        return NULL;
    driver.primary_release(device);
    return context;
}

/* A release ends the context only if it was the last, which shows afterwards. */
static CUresult end_primary(const PFN_cuDevicePrimaryCtxReset_v11000 *next, CUdevice device,
                            bool is_reset)
{
    if (!hooks_ready() || !*next)
        return CUDA_ERROR_NOT_INITIALIZED;
    CUcontext context = runtime_start() ? active_primary(device) : NULL;
    if (!context)
        return (*next)(device);
    profile_withhold(context);
    struct snapshot *pending = snapshot_withhold(context);
    if (is_reset)
        forget(context);
    CUresult result = (*next)(device);
    bool ended = result == CUDA_SUCCESS && (is_reset || !is_active(device));
    if (ended && !is_reset)
        forget(context);
    snapshot_resume(pending, ended);
    profile_resume(context, ended);
    return result;
}

/* This may leave the context alive, whose kernels then run untuned. */
CUresult hook_context_detach(CUcontext context)
{
    return destroy(&hooks_next.context_detach, context);
}

CUresult hook_context_destroy_v1(CUcontext context)
{
    return destroy(&hooks_next.context_destroy_v1, context);
}

CUresult hook_context_destroy(CUcontext context)
{
    return destroy(&hooks_next.context_destroy, context);
}

CUresult hook_primary_release_v1(CUdevice device)
{
    return end_primary(&hooks_next.primary_release_v1, device, false);
}

CUresult hook_primary_release(CUdevice device)
{
    return end_primary(&hooks_next.primary_release, device, false);
}

CUresult hook_primary_reset_v1(CUdevice device)
{
    return end_primary(&hooks_next.primary_reset_v1, device, true);
}

CUresult hook_primary_reset(CUdevice device)
{
    return end_primary(&hooks_next.primary_reset, device, true);
}
