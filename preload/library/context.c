#include "preload/library/context.h"

#include "preload/common/gpu.h"
#include "preload/library/hooks.h"

#include <errno.h>
#include <pthread.h>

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

bool context_visit(struct visit *visit, CUcontext handle)
{
    *visit = (struct visit){.capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED, .saved_errno = errno};
    CUcontext current;
    if (driver.context_get_current(&current) != CUDA_SUCCESS ||
        driver.exchange_capture_mode(&visit->capture_mode) != CUDA_SUCCESS)
        return false;
    visit->pushed = current != handle;
    if (visit->pushed && driver.context_push(handle) != CUDA_SUCCESS) {
        driver.exchange_capture_mode(&visit->capture_mode);
        return false;
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit->cancel_state);
    registry_enter();
    return true;
}

void context_leave(struct visit *visit)
{
    registry_leave();
    CUcontext popped;
    if (visit->pushed)
        driver.context_pop(&popped);
    driver.exchange_capture_mode(&visit->capture_mode);
    pthread_setcancelstate(visit->cancel_state, NULL);
    errno = visit->saved_errno;
}

static bool describe(struct context *context)
{
    if (driver.context_get_device(&context->device) != CUDA_SUCCESS)
        return false;
    context->description =
        gpu_describe(context->device, hooks_driver_path(), &context->uuid, &context->limits);
    return context->description != NULL;
}

static void release(struct remains *remains)
{
    struct context *context = (struct context *)remains;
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
    struct visit visit;
    bool described = false;
    if (context && context_visit(&visit, handle)) {
        context->handle = handle;
        described = describe(context);
        context_leave(&visit);
    }
    if (described)
        return context;
    free(context);
    return NULL;
}

struct context *context_get(CUcontext handle)
{
    struct context *found;
    registry_lock();
    LL_SEARCH_SCALAR(contexts, found, handle, handle);
    registry_unlock();
    struct context *context = found ? NULL : context_new(handle);
    if (!context)
        return found;
    registry_lock();
    LL_SEARCH_SCALAR(contexts, found, handle, handle);
    if (!found)
        LL_PREPEND(contexts, context);
    registry_unlock();
    if (found)
        release(&context->remains);
    return found ? found : context;
}

void context_forget(CUcontext handle)
{
    context_endings++;
    struct context *found;
    registry_lock();
    LL_SEARCH_SCALAR(contexts, found, handle, handle);
    if (found) {
        LL_DELETE(contexts, found);
        registry_bury(&found->remains, release);
    }
    registry_unlock();
}
