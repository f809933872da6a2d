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

CUresult hook_wait_32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags)
{
    return QUEUE(false, wait_32, stream, address, value, flags);
}

CUresult hook_wait_32_ptsz(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags)
{
    return QUEUE(true, wait_32_ptsz, stream, address, value, flags);
}

CUresult hook_wait_64(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags)
{
    return QUEUE(false, wait_64, stream, address, value, flags);
}

CUresult hook_wait_64_ptsz(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags)
{
    return QUEUE(true, wait_64_ptsz, stream, address, value, flags);
}
