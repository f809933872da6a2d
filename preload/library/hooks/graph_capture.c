/* Until the application begins a graph capture, no launch need ask whether it is in one. */
#include "preload/library/core/call.h"
#include "preload/library/core/real_driver.h"
#include "preload/library/hooks/table.h"

#define BEGIN_CAPTURE(member, ...)                                                                 \
    ((void)(call_expects_graphs = true), REAL_DRIVER_CALL(member, __VA_ARGS__))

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
