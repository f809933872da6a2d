#include "tests/sim/driver/capture.h"

#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/stream.h"

static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult sim_capture_add(CUgraph graph, CUgraphNodeType type,
                         const struct sim_node_content *content)
{
    CUgraphNode node;
    CUresult result = sim_graph_append(&node, graph, type);
    if (result) {
        sim_work_release(content->work);
        return result;
    }
    sim_node_replace(node, content);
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
    while ((graph = sim_graph_next(graph)) && graph->id != id)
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
    for (CUgraph graph = NULL; (graph = sim_graph_next(graph));)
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
    CUresult result = sim_stream_resolve(&stream);
    if (result)
        return result;
    if (stream->kind == SIM_STREAM_LEGACY)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if ((result = sim_graph_create(&stream->capture, 0)))
        return result;
    stream->capture->origin = stream;
    stream->capture->thread = pthread_self();
    stream->capture->mode = mode;
    return CUDA_SUCCESS;
}

CUresult sim_capture_begin_globally(CUstream stream)
{
    return sim_capture_begin(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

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
