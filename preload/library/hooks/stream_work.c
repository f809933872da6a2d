/* Work other than a launch that can hold a stream up until a later kernel has run. Code must not be
 * loaded behind it. */
#include "preload/library/core/real_driver.h"
#include "preload/library/hooks/dispatch.h"
#include "preload/library/hooks/table.h"

#define QUEUE(per_thread, member, ...)                                                             \
    (dispatch_note_work(stream_resolve(stream, per_thread)), REAL_DRIVER_CALL(member, __VA_ARGS__))

CUresult hook_graph_launch(CUgraphExec graph, CUstream stream)
{
    return QUEUE(false, graph_launch, graph, stream);
}

CUresult hook_graph_launch_ptsz(CUgraphExec graph, CUstream stream)
{
    return QUEUE(true, graph_launch_ptsz, graph, stream);
}

#define WAIT_HOOK(member, per_thread, value_type)                                                  \
    CUresult hook_##member(CUstream stream, CUdeviceptr address, value_type value, unsigned flags) \
    {                                                                                              \
        return QUEUE(per_thread, member, stream, address, value, flags);                           \
    }

WAIT_HOOK(wait_32_v1, false, cuuint32_t)
WAIT_HOOK(wait_32_v1_ptsz, true, cuuint32_t)
WAIT_HOOK(wait_32, false, cuuint32_t)
WAIT_HOOK(wait_32_ptsz, true, cuuint32_t)
WAIT_HOOK(wait_64_v1, false, cuuint64_t)
WAIT_HOOK(wait_64_v1_ptsz, true, cuuint64_t)
WAIT_HOOK(wait_64, false, cuuint64_t)
WAIT_HOOK(wait_64_ptsz, true, cuuint64_t)
