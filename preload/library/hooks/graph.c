/* The entry points that make, change, launch and destroy an executable graph. Each passes its call
 * on unchanged. */
#include "preload/library/graphs/graph.h"
#include "preload/library/core/real_driver.h"
#include "preload/library/graphs/updates.h"
#include "preload/library/hooks/dispatch.h"
#include "preload/library/hooks/startup.h"
#include "preload/library/hooks/table.h"

#include <errno.h>

static bool is_followed(CUresult result)
{
    return result == CUDA_SUCCESS && startup_ensure();
}

static CUresult note_instantiated(CUresult result, const CUgraphExec *handle, CUgraph graph,
                                  unsigned long long flags)
{
    int saved_errno = errno;
    if (is_followed(result))
        graph_note_instantiated(*handle, graph, flags, dispatch_node);
    errno = saved_errno;
    return result;
}

CUresult hook_graph_instantiate_v1(CUgraphExec *handle, CUgraph graph, CUgraphNode *failed,
                                   char *log, size_t size)
{
    return note_instantiated(
        REAL_DRIVER_CALL(graph_instantiate_v1, handle, graph, failed, log, size), handle, graph, 0);
}

CUresult hook_graph_instantiate_v2(CUgraphExec *handle, CUgraph graph, CUgraphNode *failed,
                                   char *log, size_t size)
{
    return note_instantiated(
        REAL_DRIVER_CALL(graph_instantiate_v2, handle, graph, failed, log, size), handle, graph, 0);
}

CUresult hook_graph_instantiate(CUgraphExec *handle, CUgraph graph, unsigned long long flags)
{
    return note_instantiated(REAL_DRIVER_CALL(graph_instantiate, handle, graph, flags), handle,
                             graph, flags);
}

CUresult hook_graph_instantiate_with(CUgraphExec *handle, CUgraph graph,
                                     CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    return note_instantiated(REAL_DRIVER_CALL(graph_instantiate_with, handle, graph, parameters),
                             handle, graph, parameters ? parameters->flags : 0);
}

CUresult hook_graph_instantiate_with_ptsz(CUgraphExec *handle, CUgraph graph,
                                          CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    return note_instantiated(
        REAL_DRIVER_CALL(graph_instantiate_with_ptsz, handle, graph, parameters), handle, graph,
        parameters ? parameters->flags : 0);
}

CUresult hook_graph_launch(CUgraphExec handle, CUstream stream)
{
    return dispatch_graph(handle, stream, false);
}

CUresult hook_graph_launch_ptsz(CUgraphExec handle, CUstream stream)
{
    return dispatch_graph(handle, stream, true);
}

CUresult hook_exec_destroy(CUgraphExec handle)
{
    if (startup_ensure())
        graph_forget(handle);
    return REAL_DRIVER_CALL(exec_destroy, handle);
}

CUresult hook_exec_update_v1(CUgraphExec handle, CUgraph graph, CUgraphNode *failed,
                             CUgraphExecUpdateResult *reason)
{
    CUresult result = REAL_DRIVER_CALL(exec_update_v1, handle, graph, failed, reason);
    if (is_followed(result))
        updates_note_graph(handle, graph);
    return result;
}

CUresult hook_exec_update(CUgraphExec handle, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    CUresult result = REAL_DRIVER_CALL(exec_update, handle, graph, info);
    if (is_followed(result))
        updates_note_graph(handle, graph);
    return result;
}

CUresult hook_exec_enable_node(CUgraphExec handle, CUgraphNode node, unsigned is_enabled)
{
    CUresult result = REAL_DRIVER_CALL(exec_enable_node, handle, node, is_enabled);
    if (is_followed(result))
        updates_note_enabled(handle, node, is_enabled);
    return result;
}

static CUresult note_node(CUresult result, CUgraphExec handle, CUgraphNode node,
                          CUgraphNodeType type, const void *member, size_t size)
{
    if (!is_followed(result))
        return result;
    CUgraphNodeParams parameters = node_parameters(type);
    if (member)
        memcpy(parameters.reserved1, member, size);
    updates_note_parameters(handle, node, member ? &parameters : NULL);
    return result;
}

CUresult hook_exec_set_node(CUgraphExec handle, CUgraphNode node, CUgraphNodeParams *parameters)
{
    CUresult result = REAL_DRIVER_CALL(exec_set_node, handle, node, parameters);
    if (is_followed(result))
        updates_note_parameters(handle, node, parameters);
    return result;
}

CUresult hook_exec_set_kernel_v1(CUgraphExec handle, CUgraphNode node,
                                 const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    return note_node(REAL_DRIVER_CALL(exec_set_kernel_v1, handle, node, kernel), handle, node,
                     CU_GRAPH_NODE_TYPE_KERNEL, kernel, sizeof *kernel);
}

CUresult hook_exec_set_kernel(CUgraphExec handle, CUgraphNode node,
                              const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    return note_node(REAL_DRIVER_CALL(exec_set_kernel, handle, node, kernel), handle, node,
                     CU_GRAPH_NODE_TYPE_KERNEL, kernel, sizeof *kernel);
}

CUresult hook_exec_set_copy(CUgraphExec handle, CUgraphNode node, const CUDA_MEMCPY3D *copy,
                            CUcontext context)
{
    CUresult result = REAL_DRIVER_CALL(exec_set_copy, handle, node, copy, context);
    CUDA_MEMCPY_NODE_PARAMS member = {.copyCtx = context};
    if (result == CUDA_SUCCESS)
        member.copyParams = *copy;
    return note_node(result, handle, node, CU_GRAPH_NODE_TYPE_MEMCPY, &member, sizeof member);
}

CUresult hook_exec_set_fill(CUgraphExec handle, CUgraphNode node,
                            const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context)
{
    CUresult result = REAL_DRIVER_CALL(exec_set_fill, handle, node, fill, context);
    CUDA_MEMSET_NODE_PARAMS_v2 member = {.ctx = context};
    if (result == CUDA_SUCCESS)
        memcpy(&member, fill, sizeof *fill);
    return note_node(result, handle, node, CU_GRAPH_NODE_TYPE_MEMSET, &member, sizeof member);
}

CUresult hook_exec_set_host(CUgraphExec handle, CUgraphNode node, const CUDA_HOST_NODE_PARAMS *host)
{
    return note_node(REAL_DRIVER_CALL(exec_set_host, handle, node, host), handle, node,
                     CU_GRAPH_NODE_TYPE_HOST, host, sizeof *host);
}

CUresult hook_exec_set_child(CUgraphExec handle, CUgraphNode node, CUgraph child)
{
    return note_node(REAL_DRIVER_CALL(exec_set_child, handle, node, child), handle, node,
                     CU_GRAPH_NODE_TYPE_GRAPH, &child, sizeof(CUgraph));
}

CUresult hook_exec_set_record(CUgraphExec handle, CUgraphNode node, CUevent event)
{
    return note_node(REAL_DRIVER_CALL(exec_set_record, handle, node, event), handle, node,
                     CU_GRAPH_NODE_TYPE_EVENT_RECORD, &event, sizeof(CUevent));
}

CUresult hook_exec_set_wait(CUgraphExec handle, CUgraphNode node, CUevent event)
{
    return note_node(REAL_DRIVER_CALL(exec_set_wait, handle, node, event), handle, node,
                     CU_GRAPH_NODE_TYPE_WAIT_EVENT, &event, sizeof(CUevent));
}

/* After one of these three, the graph is left alone. */
CUresult hook_exec_set_operations(CUgraphExec handle, CUgraphNode node,
                                  const CUDA_BATCH_MEM_OP_NODE_PARAMS *operations)
{
    return note_node(REAL_DRIVER_CALL(exec_set_operations, handle, node, operations), handle, node,
                     CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, NULL, 0);
}

CUresult hook_exec_set_semaphore_signal(CUgraphExec handle, CUgraphNode node,
                                        const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS *semaphores)
{
    return note_node(REAL_DRIVER_CALL(exec_set_semaphore_signal, handle, node, semaphores), handle,
                     node, CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL, NULL, 0);
}

CUresult hook_exec_set_semaphore_wait(CUgraphExec handle, CUgraphNode node,
                                      const CUDA_EXT_SEM_WAIT_NODE_PARAMS *semaphores)
{
    return note_node(REAL_DRIVER_CALL(exec_set_semaphore_wait, handle, node, semaphores), handle,
                     node, CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT, NULL, 0);
}
