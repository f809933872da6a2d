/* The entry points that end a context, and with it its modules, functions and winners. */
#include "preload/library/core/real_driver.h"
#include "preload/library/graphs/graph.h"
#include "preload/library/hooks/startup.h"
#include "preload/library/hooks/table.h"
#include "preload/library/objects/lifetime.h"
#include "preload/library/objects/scratch_pool.h"
#include "preload/library/profile/profile.h"
#include "preload/library/profile/sampler.h"
#include "preload/library/tuning/background_job.h"
#include "preload/library/tuning/snapshot.h"

/* What ktune has under way in a context is set aside while a call may end that. */
struct ending {
    CUcontext context;
    struct snapshot *pending;
    bool is_forgotten;
};

/* A context that is sure to end is forgotten first, since another thread may get its handle. */
static struct ending ending_begin(CUcontext context, bool is_sure)
{
    if (!context)
        return (struct ending){0};
    if (is_sure)
        graphs_forget_context(context, false);
    else
        graphs_discard_substitutes(context);
    sampler_finish(context);
    background_job_leave_context(context);
    profile_suspend(context);
    if (is_sure)
        scratch_pool_give_back(context);
    scratch_pool_suspend(context);
    struct ending ending = {context, snapshot_suspend(context), is_sure};
    if (is_sure)
        lifetime_context_ended(context);
    return ending;
}

static void ending_finish(struct ending ending, bool has_ended)
{
    if (!ending.context)
        return;
    if (has_ended && !ending.is_forgotten) {
        graphs_forget_context(ending.context, true);
        lifetime_context_ended(ending.context);
    }
    snapshot_resume(ending.pending, has_ended);
    scratch_pool_resume(ending.context, has_ended);
    profile_resume(ending.context, has_ended);
}

static CUresult destroy(const PFN_cuCtxDestroy_v4000 *next, CUcontext context)
{
    if (!real_driver_ready() || !*next)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!context || !startup_ensure())
        return (*next)(context);
    struct ending ending = ending_begin(context, true);
    CUresult result = (*next)(context);
    ending_finish(ending, result == CUDA_SUCCESS);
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
    if (!real_driver_ready() || !*next)
        return CUDA_ERROR_NOT_INITIALIZED;
    CUcontext context = startup_ensure() ? active_primary(device) : NULL;
    if (!context)
        return (*next)(device);
    struct ending ending = ending_begin(context, is_reset);
    CUresult result = (*next)(device);
    ending_finish(ending, result == CUDA_SUCCESS && (is_reset || !is_active(device)));
    return result;
}

static bool find_device(CUcontext context, CUdevice *device)
{
    struct context_guard guard;
    if (!context_enter(&guard, context))
        return false;
    bool found = driver.context_get_device(device) == CUDA_SUCCESS;
    context_leave(&guard);
    return found;
}

/* This also releases the device's primary context. */
CUresult hook_green_destroy(CUgreenCtx green)
{
    CUcontext context;
    if (!green || !startup_ensure() || !driver.context_from_green ||
        driver.context_from_green(&context, green) != CUDA_SUCCESS)
        return REAL_DRIVER_CALL(green_destroy, green);
    CUdevice device = 0;
    CUcontext held = find_device(context, &device) ? active_primary(device) : NULL;
    struct ending primary = ending_begin(held == context ? NULL : held, false);
    struct ending own = ending_begin(context, true);
    CUresult result = REAL_DRIVER_CALL(green_destroy, green);
    ending_finish(own, result == CUDA_SUCCESS);
    ending_finish(primary, result == CUDA_SUCCESS && !is_active(device));
    return result;
}

/* This may leave the context alive, whose kernels then run untuned. */
CUresult hook_context_detach(CUcontext context)
{
    return destroy(&real_driver.context_detach, context);
}

CUresult hook_context_destroy_v1(CUcontext context)
{
    return destroy(&real_driver.context_destroy_v1, context);
}

CUresult hook_context_destroy(CUcontext context)
{
    return destroy(&real_driver.context_destroy, context);
}

CUresult hook_primary_release_v1(CUdevice device)
{
    return end_primary(&real_driver.primary_release_v1, device, false);
}

CUresult hook_primary_release(CUdevice device)
{
    return end_primary(&real_driver.primary_release, device, false);
}

CUresult hook_primary_reset_v1(CUdevice device)
{
    return end_primary(&real_driver.primary_reset_v1, device, true);
}

CUresult hook_primary_reset(CUdevice device)
{
    return end_primary(&real_driver.primary_reset, device, true);
}
