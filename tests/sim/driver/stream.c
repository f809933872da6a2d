#include "tests/sim/driver/stream.h"

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/cost.h"
#include "tests/sim/driver/device.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/fault.h"
#include "tests/sim/driver/pool.h"
#include "tests/sim/driver/settings.h"

#include <stdlib.h>
#include <utlist.h>

enum {
    MAX_STREAMS = 1024,
    MAX_QUEUE_LENGTH = 4096,
};

SIM_POOL(streams, struct CUstream_st, MAX_STREAMS);
/* Signalled whenever work ends, a stream goes away or a load stops waiting. */
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

static uint64_t add_noise(CUstream stream, uint64_t cost_ns)
{
    if (!cost_ns || !sim_settings()->seed)
        return cost_ns;
    /* Knuth's MMIX generator, whose high bits are the good ones. */
    stream->noise_state = stream->noise_state * 6364136223846793005ULL + 1442695040888963407ULL;
    int ppm = (int)((stream->noise_state >> 33) % (2 * SIM_NOISE_PPM + 1)) - SIM_NOISE_PPM;
    return cost_ns + (uint64_t)(int64_t)((double)cost_ns * ppm / 1e6);
}

static void perform(CUstream stream, struct sim_work *work)
{
    CUdevice device = stream->context->device;
    while (work->after && !work->after->done && !sim_device_error(device))
        pthread_cond_wait(&progress, &sim_lock);
    if (work->after && work->follows_clock && work->after->end_ns > stream->clock_ns)
        stream->clock_ns = work->after->end_ns;
    if (!work->run || sim_device_error(device))
        return;
    pthread_mutex_unlock(&sim_lock);
    CUresult result = work->run(work, stream);
    pthread_mutex_lock(&sim_lock);
    if (!sim_device_error(device))
        sim_device_set_error(device, result);
    stream->clock_ns += add_noise(stream, work->cost_ns);
}

static void retire(CUstream stream, struct sim_work *work)
{
    stream->last_run = work->run;
    work->end_ns = stream->clock_ns;
    work->done = true;
    DL_DELETE(stream->queue, work);
    stream->queue_length--;
    sim_work_release(work);
    pthread_cond_broadcast(&progress);
}

static void *serve(void *argument)
{
    CUstream stream = argument;
    pthread_mutex_lock(&sim_lock);
    while (stream->queue || !stream->closed) {
        struct sim_work *work = stream->queue;
        if (work) {
            perform(stream, work);
            retire(stream, work);
        } else {
            pthread_cond_wait(&stream->wake, &sim_lock);
        }
    }
    sim_executor_free(&stream->executor);
    pthread_cond_destroy(&stream->wake);
    sim_pool_give_back(&streams, stream);
    pthread_cond_broadcast(&progress);
    pthread_mutex_unlock(&sim_lock);
    return NULL;
}

static CUresult open_stream(CUstream *out, enum sim_stream_kind kind)
{
    static unsigned long long last_id;
    CUstream stream = sim_pool_take(&streams);
    if (!stream)
        return CUDA_ERROR_OUT_OF_MEMORY;
    stream->context = sim_context_current();
    stream->id = ++last_id;
    stream->kind = kind;
    stream->creator = pthread_self();
    stream->noise_state = sim_settings()->seed;
    pthread_cond_init(&stream->wake, NULL);
    if (!sim_fault_start_thread(serve, stream)) {
        sim_pool_give_back(&streams, stream);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *out = stream;
    return CUDA_SUCCESS;
}

static void close_stream(CUstream stream)
{
    sim_capture_abandon(stream);
    stream->closed = true;
    pthread_cond_signal(&stream->wake);
}

CUstream sim_stream_next(CUcontext context, CUstream stream)
{
    do
        stream = sim_pool_next(&streams, stream);
    while (stream && stream->context != context);
    return stream;
}

static CUresult find_default(CUstream *out, enum sim_stream_kind kind)
{
    CUcontext context = sim_context_current();
    CUresult result = sim_context_status(context);
    if (result)
        return result;
    for (*out = NULL; (*out = sim_stream_next(context, *out));)
        if ((*out)->kind == kind &&
            (kind == SIM_STREAM_LEGACY || pthread_equal((*out)->creator, pthread_self())))
            return CUDA_SUCCESS;
    return open_stream(out, kind);
}

static bool is_open(CUstream stream)
{
    return sim_pool_holds(&streams, stream) && !stream->closed;
}

CUresult sim_stream_resolve(CUstream *stream)
{
    if (*stream == CU_STREAM_PER_THREAD || (!*stream && sim_call_is_per_thread()))
        return find_default(stream, SIM_STREAM_PER_THREAD);
    if (*stream == CU_STREAM_LEGACY || !*stream)
        return find_default(stream, SIM_STREAM_LEGACY);
    return is_open(*stream) ? sim_context_status((*stream)->context) : CUDA_ERROR_INVALID_HANDLE;
}

bool sim_stream_is_tied(CUstream one, CUstream other)
{
    return (one->kind == SIM_STREAM_LEGACY) != (other->kind == SIM_STREAM_LEGACY) &&
           one->kind != SIM_STREAM_NON_BLOCKING && other->kind != SIM_STREAM_NON_BLOCKING;
}

static struct sim_work *last_work(CUstream stream)
{
    return stream->queue ? stream->queue->prev : NULL;
}

static CUresult enqueue(CUstream stream, struct sim_work *work)
{
    if (!work)
        return CUDA_ERROR_OUT_OF_MEMORY;
    DL_APPEND(stream->queue, work);
    stream->queue_length++;
    pthread_cond_signal(&stream->wake);
    return CUDA_SUCCESS;
}

static struct sim_work *new_wait(struct sim_work *after, bool follows_clock)
{
    struct sim_work *wait = sim_work_new(NULL, NULL, 0, 0);
    if (wait) {
        wait->after = sim_work_hold(after);
        wait->follows_clock = follows_clock;
    }
    return wait;
}

/* These waits leave the clock alone: whether the other stream is still busy depends on real time.
 */
static CUresult follow_tied_streams(CUstream stream)
{
    CUresult result = sim_capture_check_legacy(stream);
    for (CUstream other = NULL; !result && (other = sim_stream_next(stream->context, other));)
        if (other->queue && sim_stream_is_tied(stream, other))
            result = enqueue(stream, new_wait(last_work(other), false));
    return result;
}

CUresult sim_stream_submit(CUstream stream, struct sim_work *work)
{
    if (!work)
        return CUDA_ERROR_OUT_OF_MEMORY;
    /* Whatever is no kernel passes for a copy. */
    if (stream->capture)
        return sim_capture_add(stream->capture, CU_GRAPH_NODE_TYPE_MEMCPY,
                               &(struct sim_node_content){.work = work});
    CUresult result = follow_tied_streams(stream);
    if (result) {
        sim_work_release(work);
        return result;
    }
    enqueue(stream, work);
    while (stream->queue_length > MAX_QUEUE_LENGTH)
        pthread_cond_wait(&progress, &sim_lock);
    return CUDA_SUCCESS;
}

CUresult sim_stream_submit_wait(CUstream stream, struct sim_work *after)
{
    return sim_stream_submit(stream, new_wait(after, true));
}

CUresult sim_stream_wait_for_work(CUcontext context, struct sim_work *work)
{
    sim_work_hold(work);
    while (work && !work->done && !sim_device_error(context->device))
        pthread_cond_wait(&progress, &sim_lock);
    sim_work_release(work);
    return sim_context_status(context);
}

struct sim_work **sim_stream_hold_last_work(CUcontext context)
{
    struct sim_work **list = calloc(MAX_STREAMS + 1, sizeof *list);
    size_t count = 0;
    for (CUstream stream = NULL; list && (stream = sim_stream_next(context, stream));)
        count += (list[count] = sim_work_hold(last_work(stream))) != NULL;
    return list;
}

/* Work that other threads queue during the wait is not waited for. */
CUresult sim_stream_wait_for_all(CUcontext context)
{
    struct sim_work *pending[MAX_STREAMS];
    size_t count = 0;
    for (CUstream stream = NULL; (stream = sim_stream_next(context, stream));)
        pending[count++] = sim_work_hold(last_work(stream));
    for (size_t i = 0; i < count; i++) {
        sim_stream_wait_for_work(context, pending[i]);
        sim_work_release(pending[i]);
    }
    return sim_context_status(context);
}

CUresult sim_stream_wait_to_load(CUcontext context)
{
    context->waiting_loads++;
    CUresult result = sim_stream_wait_for_all(context);
    context->waiting_loads--;
    pthread_cond_broadcast(&progress);
    return result;
}

CUresult sim_stream_wait_for_loads(CUcontext context)
{
    while (context->waiting_loads)
        pthread_cond_wait(&progress, &sim_lock);
    return sim_context_status(context);
}

void sim_stream_close_all(CUcontext context)
{
    for (CUstream stream = NULL; (stream = sim_stream_next(context, stream));)
        close_stream(stream);
    while (sim_stream_next(context, NULL))
        pthread_cond_wait(&progress, &sim_lock);
}

CUresult sim_stream_create(CUstream *stream, unsigned flags)
{
    if (!stream || flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    return open_stream(stream, flags ? SIM_STREAM_NON_BLOCKING : SIM_STREAM_BLOCKING);
}

CUresult sim_stream_destroy(CUstream stream)
{
    if (!is_open(stream))
        return CUDA_ERROR_INVALID_HANDLE;
    close_stream(stream);
    return sim_context_status(stream->context);
}

static CUresult resolve_to_observe(CUstream *stream)
{
    CUresult result = sim_stream_resolve(stream);
    if (!result)
        result = sim_capture_check_stream(*stream);
    if (!result)
        result = sim_capture_check_unsafe_call();
    if (!result && (*stream)->kind == SIM_STREAM_LEGACY)
        result = follow_tied_streams(*stream);
    return result;
}

CUresult sim_stream_synchronize(CUstream stream)
{
    CUresult result = resolve_to_observe(&stream);
    return result ? result : sim_stream_wait_for_work(stream->context, last_work(stream));
}

CUresult sim_stream_query(CUstream stream)
{
    CUresult result = resolve_to_observe(&stream);
    return result || !stream->queue ? result : CUDA_ERROR_NOT_READY;
}

CUresult sim_stream_id(CUstream stream, unsigned long long *id)
{
    CUresult result = id ? sim_stream_resolve(&stream) : CUDA_ERROR_INVALID_VALUE;
    if (!result && !(result = sim_capture_check_stream(stream)))
        *id = stream->id;
    return result;
}

CUresult sim_stream_contexts(CUstream stream, CUcontext *context, CUgreenCtx *green_context)
{
    CUresult result = context ? sim_stream_resolve(&stream) : CUDA_ERROR_INVALID_VALUE;
    if (!result)
        *context = stream->context;
    if (green_context)
        *green_context = NULL;
    return result;
}

CUresult sim_stream_context(CUstream stream, CUcontext *context)
{
    return sim_stream_contexts(stream, context, NULL);
}
