#include "tests/sim/driver/context.h"

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/device.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/event.h"
#include "tests/sim/driver/memory.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/pool.h"
#include "tests/sim/driver/settings.h"
#include "tests/sim/driver/stream.h"

#include <string.h>
#include <sys/param.h>

enum {
    CONTEXT_BYTES = 523 << 20,
    MAX_DEPTH = 16,
    MAX_STACK_BYTES = 512 << 10,
};

static const size_t default_limits[SIM_LIMITS] = {
    [CU_LIMIT_STACK_SIZE] = 1 << 10,          [CU_LIMIT_PRINTF_FIFO_SIZE] = 8448 << 10,
    [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20,    [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
    [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
};

SIM_POOL(contexts, struct CUctx_st, 64);
static CUcontext primaries[SIM_MAX_DEVICES];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local unsigned depth;

CUcontext sim_context_current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

static CUresult check_active(CUcontext context)
{
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    bool active = sim_pool_holds(&contexts, context) && context->active;
    return active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult sim_context_status(CUcontext context)
{
    CUresult result = check_active(context);
    return result ? result : sim_device_error(context->device);
}

/* Every thread that the GPU can hold has a stack. */
static size_t context_bytes(size_t stack_bytes)
{
    size_t usual = default_limits[CU_LIMIT_STACK_SIZE];
    return CONTEXT_BYTES + (MAX(stack_bytes, usual) - usual) * SIM_SM_COUNT * SIM_SM_THREADS;
}

static CUresult activate(CUcontext context, CUdevice device)
{
    static unsigned long long last_id;
    if (!context)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (context->active)
        return CUDA_SUCCESS;
    if (sim_settings()->compute_mode == CU_COMPUTEMODE_PROHIBITED)
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    if (!sim_device_charge(device, CONTEXT_BYTES))
        return CUDA_ERROR_OUT_OF_MEMORY;
    context->device = device;
    context->id = ++last_id;
    memcpy(context->limits, default_limits, sizeof default_limits);
    context->active = true;
    return CUDA_SUCCESS;
}

static void deactivate(CUcontext context)
{
    if (!context || !context->active)
        return;
    context->active = false;
    sim_stream_close_all(context);
    sim_event_free_all(context);
    sim_module_free_all(context);
    sim_memory_free_all(context);
    sim_device_refund(context->device, context_bytes(context->limits[CU_LIMIT_STACK_SIZE]));
}

CUresult sim_primary_retain(CUcontext *context, CUdevice device)
{
    if (!context)
        return CUDA_ERROR_INVALID_VALUE;
    if (!sim_device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    if (!primaries[device])
        primaries[device] = sim_pool_take(&contexts);
    CUresult result = activate(primaries[device], device);
    if (result)
        return result;
    *context = primaries[device];
    (*context)->retains++;
    return CUDA_SUCCESS;
}

CUresult sim_primary_release(CUdevice device)
{
    if (!sim_device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    if (!primaries[device] || !primaries[device]->retains)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--primaries[device]->retains == 0)
        deactivate(primaries[device]);
    return CUDA_SUCCESS;
}

CUresult sim_primary_reset(CUdevice device)
{
    if (!sim_device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    deactivate(primaries[device]);
    return CUDA_SUCCESS;
}

CUresult sim_primary_state(CUdevice device, unsigned *flags, int *active)
{
    if (!sim_device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    if (!flags || !active)
        return CUDA_ERROR_INVALID_VALUE;
    *flags = 0;
    *active = primaries[device] && primaries[device]->active;
    return CUDA_SUCCESS;
}

CUresult sim_context_create(CUcontext *out, unsigned flags, CUdevice device)
{
    if (!out || (flags & ~(unsigned)CU_CTX_FLAGS_MASK) || depth == MAX_DEPTH)
        return CUDA_ERROR_INVALID_VALUE;
    if (!sim_device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    CUcontext context = sim_pool_take(&contexts);
    CUresult result = activate(context, device);
    if (!result)
        *out = stack[depth++] = context;
    else if (context)
        sim_pool_give_back(&contexts, context);
    return result;
}

CUresult sim_context_create_with_affinity(CUcontext *context, CUexecAffinityParam *affinities,
                                          int count, unsigned flags, CUdevice device)
{
    if (affinities && count)
        return CUDA_ERROR_NOT_SUPPORTED;
    return sim_context_create(context, flags, device);
}

CUresult sim_context_create_with_options(CUcontext *context, struct CUctxCreateParams_st *options,
                                         unsigned flags, CUdevice device)
{
    (void)options;
    return sim_context_create(context, flags, device);
}

CUresult sim_context_destroy(CUcontext context)
{
    if (check_active(context) || context == primaries[context->device])
        return CUDA_ERROR_INVALID_CONTEXT;
    deactivate(context);
    sim_pool_give_back(&contexts, context);
    if (sim_context_current() == context)
        depth--;
    return CUDA_SUCCESS;
}

CUresult sim_context_get_current(CUcontext *context)
{
    if (!context)
        return CUDA_ERROR_INVALID_VALUE;
    *context = sim_context_current();
    return CUDA_SUCCESS;
}

CUresult sim_context_set_current(CUcontext context)
{
    if (context && !sim_pool_holds(&contexts, context))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (depth)
        depth--;
    return context ? sim_context_push(context) : CUDA_SUCCESS;
}

CUresult sim_context_push(CUcontext context)
{
    if (!sim_pool_holds(&contexts, context))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (depth == MAX_DEPTH)
        return CUDA_ERROR_OUT_OF_MEMORY;
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult sim_context_pop(CUcontext *context)
{
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = sim_context_current();
    depth--;
    return CUDA_SUCCESS;
}

static CUcontext or_current(CUcontext context)
{
    return context ? context : sim_context_current();
}

CUresult sim_context_id(CUcontext context, unsigned long long *id)
{
    CUresult result = id ? check_active(or_current(context)) : CUDA_ERROR_INVALID_VALUE;
    if (!result)
        *id = or_current(context)->id;
    return result;
}

CUresult sim_context_device(CUdevice *device, CUcontext context)
{
    CUresult result = device ? check_active(or_current(context)) : CUDA_ERROR_INVALID_VALUE;
    if (!result)
        *device = or_current(context)->device;
    return result;
}

CUresult sim_context_current_device(CUdevice *device)
{
    return sim_context_device(device, NULL);
}

static bool has_limit(CUlimit limit)
{
    return (unsigned)limit < SIM_LIMITS && limit != CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH;
}

CUresult sim_context_limit(size_t *value, CUlimit limit)
{
    if (!value)
        return CUDA_ERROR_INVALID_VALUE;
    if (!has_limit(limit))
        return CUDA_ERROR_UNSUPPORTED_LIMIT;
    *value = sim_context_current()->limits[limit];
    return CUDA_SUCCESS;
}

static CUresult resize_stacks(CUcontext context, size_t stack_bytes)
{
    if (stack_bytes > MAX_STACK_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    size_t held = context_bytes(context->limits[CU_LIMIT_STACK_SIZE]);
    size_t wanted = context_bytes(stack_bytes);
    if (wanted > held && !sim_device_charge(context->device, wanted - held))
        return CUDA_ERROR_OUT_OF_MEMORY;
    sim_device_refund(context->device, held - MIN(held, wanted));
    return CUDA_SUCCESS;
}

CUresult sim_context_set_limit(CUlimit limit, size_t value)
{
    CUcontext context = sim_context_current();
    CUresult result =
        has_limit(limit) ? sim_stream_wait_for_all(context) : CUDA_ERROR_UNSUPPORTED_LIMIT;
    if (!result && limit == CU_LIMIT_STACK_SIZE)
        result = resize_stacks(context, value);
    if (!result)
        context->limits[limit] = value;
    return result;
}

CUresult sim_context_synchronize(CUcontext context)
{
    context = or_current(context);
    CUresult result = sim_context_status(context);
    if (!result)
        result = sim_capture_check_context(context);
    return result ? result : sim_stream_wait_for_all(context);
}

CUresult sim_context_synchronize_current(void)
{
    return sim_context_synchronize(NULL);
}
