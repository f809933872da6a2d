#include "tests/sim/driver/event.h"

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/pool.h"
#include "tests/sim/driver/stream.h"

#include <stdlib.h>

struct CUevent_st {
    CUcontext context;
    bool timed;
    /* The last record left one of these two. */
    struct sim_work *mark;
    uint64_t capture_id;
    /* Or the last work of each of the context's streams. */
    struct sim_work **marks;
};

SIM_POOL(events, struct CUevent_st, 16384);

static CUresult check_event(CUevent event)
{
    return sim_pool_holds(&events, event) ? sim_context_status(event->context)
                                          : CUDA_ERROR_INVALID_HANDLE;
}

static void forget_record(CUevent event)
{
    sim_work_release(event->mark);
    for (struct sim_work **mark = event->marks; mark && *mark; mark++)
        sim_work_release(*mark);
    free(event->marks);
    event->mark = NULL;
    event->marks = NULL;
}

CUresult sim_event_create(CUevent *out, unsigned flags)
{
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    CUevent event = sim_pool_take(&events);
    if (!event)
        return CUDA_ERROR_OUT_OF_MEMORY;
    event->context = sim_context_current();
    event->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    *out = event;
    return CUDA_SUCCESS;
}

CUresult sim_event_destroy(CUevent event)
{
    if (!sim_pool_holds(&events, event))
        return CUDA_ERROR_INVALID_HANDLE;
    forget_record(event);
    sim_pool_give_back(&events, event);
    return sim_context_status(event->context);
}

void sim_event_free_all(CUcontext context)
{
    for (CUevent event = NULL; (event = sim_pool_next(&events, event));)
        if (event->context == context)
            sim_event_destroy(event);
}

CUresult sim_event_record(CUevent event, CUstream stream)
{
    CUresult result = sim_stream_resolve(&stream);
    if (result)
        return result;
    if (check_event(event) || event->context != stream->context)
        return CUDA_ERROR_INVALID_HANDLE;
    forget_record(event);
    event->capture_id = sim_capture_id(stream->capture);
    if (event->capture_id)
        return CUDA_SUCCESS;
    struct sim_work *mark = sim_work_hold(sim_work_new(NULL, NULL, 0, 0));
    result = sim_stream_submit(stream, mark);
    if (result)
        sim_work_release(mark);
    else
        event->mark = mark;
    return result;
}

/* Such an event can only be queried. */
CUresult sim_event_record_context(CUcontext context, CUevent event)
{
    CUresult result = sim_context_status(context);
    if (!result && (check_event(event) || event->context != context))
        result = CUDA_ERROR_INVALID_HANDLE;
    if (result || (result = sim_capture_check_context(context)))
        return result;
    forget_record(event);
    event->capture_id = 0;
    event->marks = sim_stream_hold_last_work(context);
    return event->marks ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult sim_event_await(CUstream stream, CUevent event, unsigned flags)
{
    CUresult result = flags ? CUDA_ERROR_NOT_SUPPORTED : sim_stream_resolve(&stream);
    if (!result)
        result = check_event(event);
    if (result)
        return result;
    if (event->capture_id)
        return sim_capture_join(stream, event->capture_id);
    if (!event->mark)
        return CUDA_SUCCESS;
    if (sim_capture_check_stream(stream))
        return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
    return sim_stream_submit_wait(stream, event->mark);
}

static CUresult check_observable(CUevent event)
{
    CUresult result = check_event(event);
    if (result)
        return result;
    return event->capture_id ? CUDA_ERROR_CAPTURED_EVENT : sim_capture_check_unsafe_call();
}

CUresult sim_event_query(CUevent event)
{
    CUresult result = check_observable(event);
    for (struct sim_work **mark = result ? NULL : event->marks; mark && *mark; mark++)
        if (!(*mark)->done)
            return CUDA_ERROR_NOT_READY;
    return result || !event->mark || event->mark->done ? result : CUDA_ERROR_NOT_READY;
}

CUresult sim_event_synchronize(CUevent event)
{
    CUresult result = check_observable(event);
    return result ? result : sim_stream_wait_for_work(event->context, event->mark);
}

static CUresult check_timed(CUevent event)
{
    CUresult result = check_event(event);
    if (result)
        return result;
    if (!event->timed || !event->mark)
        return CUDA_ERROR_INVALID_HANDLE;
    return event->mark->done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult sim_event_elapsed(float *milliseconds, CUevent start, CUevent end)
{
    CUresult result = milliseconds ? check_timed(start) : CUDA_ERROR_INVALID_VALUE;
    if (!result)
        result = check_timed(end);
    if (!result)
        *milliseconds = (float)((double)(int64_t)(end->mark->end_ns - start->mark->end_ns) / 1e6);
    return result;
}
