/* While the application has no graph capture open, no launch need ask whether it is in one. */
#include "preload/library/core/call.h"
#include "preload/library/core/open_captures.h"
#include "preload/library/core/real_driver.h"
#include "preload/library/hooks/table.h"

static CUresult note_beginning(CUresult result)
{
    if (result != CUDA_SUCCESS)
        open_captures_remove();
    return result;
}

#define BEGIN_CAPTURE(member, ...)                                                                 \
    (open_captures_add(), note_beginning(REAL_DRIVER_CALL(member, __VA_ARGS__)))

CUresult hook_capture_begin_v1(CUstream stream)
{
    return BEGIN_CAPTURE(capture_begin_v1, stream);
}

CUresult hook_capture_begin_v1_ptsz(CUstream stream)
{
    return BEGIN_CAPTURE(capture_begin_v1_ptsz, stream);
}

CUresult hook_capture_begin(CUstream stream, CUstreamCaptureMode mode)
{
    return BEGIN_CAPTURE(capture_begin, stream, mode);
}

CUresult hook_capture_begin_ptsz(CUstream stream, CUstreamCaptureMode mode)
{
    return BEGIN_CAPTURE(capture_begin_ptsz, stream, mode);
}

CUresult hook_capture_into(CUstream stream, CUgraph graph, const CUgraphNode *dependencies,
                           const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode)
{
    return BEGIN_CAPTURE(capture_into, stream, graph, dependencies, edges, count, mode);
}

CUresult hook_capture_into_ptsz(CUstream stream, CUgraph graph, const CUgraphNode *dependencies,
                                const CUgraphEdgeData *edges, size_t count,
                                CUstreamCaptureMode mode)
{
    return BEGIN_CAPTURE(capture_into_ptsz, stream, graph, dependencies, edges, count, mode);
}

static bool is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;
    return real_driver_ready() && driver.stream_is_capturing &&
           driver.stream_is_capturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Some failures end the capture too, and others do not. */
static CUresult note_end(CUresult result, CUstream stream, bool was_capturing)
{
    if (was_capturing && !is_capturing(stream))
        open_captures_remove();
    return result;
}

CUresult hook_capture_end(CUstream stream, CUgraph *graph)
{
    bool was_capturing = is_capturing(stream);
    return note_end(REAL_DRIVER_CALL(capture_end, stream, graph), stream, was_capturing);
}

CUresult hook_capture_end_ptsz(CUstream stream, CUgraph *graph)
{
    CUstream resolved = stream_resolve(stream, true);
    bool was_capturing = is_capturing(resolved);
    return note_end(REAL_DRIVER_CALL(capture_end_ptsz, stream, graph), resolved, was_capturing);
}
