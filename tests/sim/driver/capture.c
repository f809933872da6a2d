#include "tests/sim/driver/capture.h"

#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/pool.h"
#include "tests/sim/driver/stream.h"

#include <utlist.h>

struct CUgraph_st {
    struct sim_work *steps;
    struct sim_work *user_objects; /* Until the capture ends. */
    uint64_t id;
    /* The stream in which the capture began; NULL once it has ended. */
    CUstream origin;
    pthread_t thread;
    CUstreamCaptureMode mode;
    bool ruined;
};

/* A user object is a step that does nothing, at the end of the one graph that takes it over. */
struct user_object {
    CUhostFn destroy;
    void *argument;
};

struct CUgraphExec_st {
    struct sim_work *steps;
};

SIM_POOL(graphs, struct CUgraph_st, 1024);
SIM_POOL(instances, struct CUgraphExec_st, 1024);
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static void release_steps(struct sim_work *steps)
{
    for (struct sim_work *next; steps; steps = next) {
        next = steps->next;
        sim_work_release(steps);
    }
}

CUresult sim_capture_add(CUgraph graph, struct sim_work *work)
{
    DL_APPEND(graph->steps, work);
    return graph->ruined ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

uint64_t sim_capture_id(CUgraph graph)
{
    return graph ? graph->id : 0;
}

static CUresult ruin(CUgraph graph, CUresult reason)
{
    graph->ruined = true;
    return reason;
}

CUresult sim_capture_join(CUstream stream, uint64_t id)
{
    CUgraph graph = NULL;
    while ((graph = sim_pool_next(&graphs, graph)) && graph->id != id)
        continue;
    if (!graph || !graph->origin)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream->kind == SIM_STREAM_LEGACY)
        return ruin(graph, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != graph)
        return ruin(graph, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    stream->capture = graph;
    return CUDA_SUCCESS;
}

static bool forbids_unsafe_calls(CUgraph graph)
{
    if (!graph->origin || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (pthread_equal(graph->thread, pthread_self()))
        return graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return graph->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult sim_capture_check_unsafe_call(void)
{
    CUresult result = CUDA_SUCCESS;
    for (CUgraph graph = NULL; (graph = sim_pool_next(&graphs, graph));)
        if (forbids_unsafe_calls(graph))
            result = ruin(graph, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

CUresult sim_capture_check_stream(CUstream stream)
{
    return stream->capture ? ruin(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
                           : CUDA_SUCCESS;
}

CUresult sim_capture_check_context(CUcontext context)
{
    CUresult result = CUDA_SUCCESS;
    for (CUstream stream = NULL; (stream = sim_stream_next(context, stream));)
        if (stream->capture)
            result = sim_capture_check_stream(stream);
    return result;
}

static CUgraph capture_tied_to(CUstream stream)
{
    for (CUstream other = NULL; (other = sim_stream_next(stream->context, other));)
        if (other->capture && sim_stream_is_tied(stream, other))
            return other->capture;
    return NULL;
}

CUresult sim_capture_check_legacy(CUstream stream)
{
    CUgraph graph = capture_tied_to(stream);
    return graph ? ruin(graph, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) : CUDA_SUCCESS;
}

CUresult sim_capture_status(CUstream stream, CUstreamCaptureStatus *status)
{
    CUresult result = status ? sim_stream_resolve(&stream) : CUDA_ERROR_INVALID_VALUE;
    if (result)
        return result;
    if (capture_tied_to(stream))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    if (!stream->capture)
        *status = CU_STREAM_CAPTURE_STATUS_NONE;
    else if (stream->capture->ruined)
        *status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    else
        *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

/* A simulated graph has no nodes to list. */
CUresult sim_capture_info(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                          CUgraph *graph, const CUgraphNode **dependencies, size_t *count)
{
    CUresult result =
        dependencies || count ? CUDA_ERROR_NOT_SUPPORTED : sim_capture_status(stream, status);
    if (result || *status != CU_STREAM_CAPTURE_STATUS_ACTIVE ||
        (result = sim_stream_resolve(&stream)))
        return result;
    if (id)
        *id = stream->capture->id;
    if (graph)
        *graph = stream->capture;
    return CUDA_SUCCESS;
}

CUresult sim_capture_exchange_mode(CUstreamCaptureMode *mode)
{
    if (!mode || *mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult sim_capture_begin(CUstream stream, CUstreamCaptureMode mode)
{
    static uint64_t last_id;
    CUresult result = sim_stream_resolve(&stream);
    if (result)
        return result;
    if (stream->kind == SIM_STREAM_LEGACY)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    stream->capture = sim_pool_take(&graphs);
    if (!stream->capture)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *stream->capture = (struct CUgraph_st){
        .id = ++last_id, .origin = stream, .thread = pthread_self(), .mode = mode};
    return CUDA_SUCCESS;
}

CUresult sim_capture_begin_globally(CUstream stream)
{
    return sim_capture_begin(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

/* A simulated graph is one list of work, to which nothing can be added later. */
CUresult sim_capture_begin_into(CUstream stream, CUgraph graph, const CUgraphNode *dependencies,
                                const CUgraphEdgeData *edges, size_t count,
                                CUstreamCaptureMode mode)
{
    (void)stream, (void)graph, (void)dependencies, (void)edges, (void)count, (void)mode;
    return CUDA_ERROR_NOT_SUPPORTED;
}

static void stop_capturing(CUgraph graph)
{
    for (CUstream stream = NULL; (stream = sim_stream_next(graph->origin->context, stream));)
        if (stream->capture == graph)
            stream->capture = NULL;
    graph->origin = NULL;
    DL_CONCAT(graph->steps, graph->user_objects);
}

void sim_capture_abandon(CUstream stream)
{
    CUgraph graph = stream->capture;
    if (graph && graph->origin == stream) {
        stop_capturing(graph);
        sim_graph_destroy(graph);
    }
    stream->capture = NULL;
}

CUresult sim_capture_end(CUstream stream, CUgraph *out)
{
    CUresult result = out ? sim_stream_resolve(&stream) : CUDA_ERROR_INVALID_VALUE;
    if (result)
        return result;
    *out = NULL;
    CUgraph graph = stream->capture;
    if (!graph)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (graph->origin != stream)
        return ruin(graph, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    if (graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(graph->thread, pthread_self()))
        return ruin(graph, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    if (graph->ruined) {
        sim_capture_abandon(stream);
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    stop_capturing(graph);
    *out = graph;
    return CUDA_SUCCESS;
}

static bool is_finished(CUgraph graph)
{
    return sim_pool_holds(&graphs, graph) && !graph->origin;
}

CUresult sim_graph_destroy(CUgraph graph)
{
    if (!is_finished(graph))
        return CUDA_ERROR_INVALID_VALUE;
    release_steps(graph->steps);
    sim_pool_give_back(&graphs, graph);
    return CUDA_SUCCESS;
}

CUresult sim_graph_instantiate(CUgraphExec *out, CUgraph graph, unsigned long long flags)
{
    (void)flags;
    if (!out || !is_finished(graph))
        return CUDA_ERROR_INVALID_VALUE;
    CUgraphExec instance = sim_pool_take(&instances);
    if (!instance)
        return CUDA_ERROR_OUT_OF_MEMORY;
    /* A finished graph never changes, so its instances share its list. */
    instance->steps = graph->steps;
    for (struct sim_work *step = graph->steps; step; step = step->next)
        sim_work_hold(step);
    *out = instance;
    return CUDA_SUCCESS;
}

CUresult sim_graph_destroy_instance(CUgraphExec instance)
{
    if (!sim_pool_holds(&instances, instance))
        return CUDA_ERROR_INVALID_VALUE;
    release_steps(instance->steps);
    sim_pool_give_back(&instances, instance);
    return CUDA_SUCCESS;
}

CUresult sim_graph_launch(CUgraphExec instance, CUstream stream)
{
    if (!sim_pool_holds(&instances, instance))
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = sim_stream_resolve(&stream);
    for (struct sim_work *step = instance->steps; step && !result; step = step->next)
        result = sim_stream_submit(stream, sim_work_clone(step));
    return result;
}

static void destroy_user_object(struct sim_work *work)
{
    const struct user_object *object = (const void *)work->data;
    object->destroy(object->argument);
}

CUresult sim_user_object_create(CUuserObject *out, void *argument, CUhostFn destroy, unsigned count,
                                unsigned flags)
{
    if (!out || !destroy || count != 1 || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return CUDA_ERROR_INVALID_VALUE;
    struct user_object object = {destroy, argument};
    struct sim_work *work = sim_work_new(NULL, &object, sizeof object, 0);
    if (!work)
        return CUDA_ERROR_OUT_OF_MEMORY;
    work->destroy = destroy_user_object;
    *out = (CUuserObject)work;
    return CUDA_SUCCESS;
}

CUresult sim_user_object_release(CUuserObject object, unsigned count)
{
    if (!object || count != 1)
        return CUDA_ERROR_INVALID_VALUE;
    sim_work_release((struct sim_work *)object);
    return CUDA_SUCCESS;
}

CUresult sim_graph_retain_user_object(CUgraph graph, CUuserObject object, unsigned count,
                                      unsigned flags)
{
    if (!sim_pool_holds(&graphs, graph) || !object)
        return CUDA_ERROR_INVALID_VALUE;
    if (!graph->origin || count != 1 || flags != CU_GRAPH_USER_OBJECT_MOVE)
        return CUDA_ERROR_NOT_SUPPORTED;
    struct sim_work *work = (struct sim_work *)object;
    DL_APPEND(graph->user_objects, work);
    return CUDA_SUCCESS;
}
