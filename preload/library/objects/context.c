#include "preload/library/objects/context.h"

#include "preload/cuda/gpu.h"
#include "preload/library/core/real_driver.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

static struct context *contexts;
atomic_uint context_endings;

CUcontext context_of_stream(CUstream stream)
{
    CUcontext context;
    bool is_default = !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    CUresult result = is_default ? driver.context_get_current(&context)
                                 : driver.stream_get_context(stream, &context);
    return result == CUDA_SUCCESS ? context : NULL;
}

bool context_enter(struct context_guard *guard, CUcontext handle)
{
    *guard = (struct context_guard){.capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED,
                                    .saved_errno = errno};
    CUcontext current;
    if (driver.context_get_current(&current) != CUDA_SUCCESS ||
        driver.exchange_capture_mode(&guard->capture_mode) != CUDA_SUCCESS)
        return false;
    guard->pushed = current != handle;
    if (guard->pushed && driver.context_push(handle) != CUDA_SUCCESS) {
        driver.exchange_capture_mode(&guard->capture_mode);
        return false;
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
    objects_pin();
    return true;
}

void context_leave(struct context_guard *guard)
{
    objects_unpin();
    CUcontext popped;
    if (guard->pushed)
        driver.context_pop(&popped);
    driver.exchange_capture_mode(&guard->capture_mode);
    pthread_setcancelstate(guard->cancel_state, NULL);
    errno = guard->saved_errno;
}

static bool describe(struct context *context)
{
    if (driver.context_get_device(&context->device) != CUDA_SUCCESS)
        return false;
    context->description =
        gpu_describe(context->device, real_driver_path(), &context->uuid, &context->limits);
    return context->description != NULL;
}

static void release(struct retired *retired)
{
    struct context *context = (struct context *)retired;
    for (struct loaded_code *code = context->code, *next; code; code = next) {
        next = code->next;
        free(code);
    }
    free(context->description);
    free(context);
}

static struct context *context_new(CUcontext handle)
{
    struct context *context = calloc(1, sizeof *context);
    struct context_guard guard;
    bool described = false;
    if (context && context_enter(&guard, handle)) {
        context->handle = handle;
        described = describe(context);
        context_leave(&guard);
    }
    if (described)
        return context;
    free(context);
    return NULL;
}

struct context *context_get(CUcontext handle)
{
    struct context *found;
    object_lock();
    LL_SEARCH_SCALAR(contexts, found, handle, handle);
    object_unlock();
    struct context *context = found ? NULL : context_new(handle);
    if (!context)
        return found;
    object_lock();
    LL_SEARCH_SCALAR(contexts, found, handle, handle);
    if (!found)
        LL_PREPEND(contexts, context);
    object_unlock();
    if (found)
        release(&context->retired);
    return found ? found : context;
}

void context_forget(CUcontext handle)
{
    context_endings++;
    struct context *found;
    LL_SEARCH_SCALAR(contexts, found, handle, handle);
    if (found) {
        LL_DELETE(contexts, found);
        object_retire(&found->retired, release);
    }
}
