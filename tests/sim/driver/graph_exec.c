/* Executable graphs: instantiating, updating and launching them. */
#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/pool.h"
#include "tests/sim/driver/stream.h"

#include <string.h>

struct CUgraphExec_st {
    CUgraph graph;
    struct sim_work *last; /* The end of its last launch. */
};

SIM_POOL(instances, struct CUgraphExec_st, 1024);

CUresult sim_graph_instantiate(CUgraphExec *out, CUgraph graph, unsigned long long flags)
{
    if (!out || !sim_graph_exists(graph) || flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)
        return CUDA_ERROR_INVALID_VALUE;
    CUgraphExec instance = sim_pool_take(&instances);
    CUresult result = instance ? sim_graph_copy(&instance->graph, graph) : CUDA_ERROR_OUT_OF_MEMORY;
    if (!result)
        *out = instance;
    else if (instance)
        sim_pool_give_back(&instances, instance);
    return result;
}

CUresult sim_graph_instantiate_with_log(CUgraphExec *out, CUgraph graph, CUgraphNode *failed,
                                        char *log, size_t size)
{
    (void)failed, (void)log, (void)size;
    return sim_graph_instantiate(out, graph, 0);
}

CUresult sim_graph_instantiate_with_parameters(CUgraphExec *out, CUgraph graph,
                                               CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    if (!parameters)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = sim_graph_instantiate(
        out, graph, parameters->flags & ~(cuuint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD);
    parameters->hErrNode_out = NULL;
    parameters->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

CUresult sim_instance_destroy(CUgraphExec instance)
{
    if (!sim_pool_holds(&instances, instance))
        return CUDA_ERROR_INVALID_VALUE;
    sim_graph_destroy(instance->graph);
    sim_work_release(instance->last);
    sim_pool_give_back(&instances, instance);
    return CUDA_SUCCESS;
}

static CUresult submit_graph(CUgraph graph, CUstream stream);

/* Of the nodes that may run, the newest goes first, so that a missing edge shows. */
static CUresult submit_node(CUgraphNode node, CUstream stream)
{
    if (node->is_visited)
        return CUDA_SUCCESS;
    node->is_visited = true;
    CUresult result = CUDA_SUCCESS;
    bool starts_early = false;
    for (size_t i = node->edge_count; !result && i-- > 0;) {
        result = submit_node(node->edges[i].from, stream);
        starts_early |= node->edges[i].data.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    }
    if (result || node->is_disabled)
        return result;
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return sim_launch_submit_node(node, starts_early, stream);
    if (node->content.work)
        return sim_stream_submit(stream, sim_work_clone(node->content.work));
    if (node->content.event)
        return sim_event_record(node->content.event, stream);
    return node->child ? submit_graph(node->child, stream) : CUDA_SUCCESS;
}

static CUresult submit_graph(CUgraph graph, CUstream stream)
{
    for (CUgraphNode node = graph->nodes; node; node = node->next)
        node->is_visited = false;
    CUresult result = CUDA_SUCCESS;
    for (CUgraphNode node = graph->nodes; node && !result;) {
        node = node->prev;
        result = submit_node(node, stream);
        node = node == graph->nodes ? NULL : node;
    }
    for (struct sim_work *holder = graph->user_objects; holder && !result; holder = holder->next)
        result = sim_stream_submit(stream, sim_work_clone(holder->source));
    return result;
}

CUresult sim_graph_launch(CUgraphExec instance, CUstream stream)
{
    if (!sim_pool_holds(&instances, instance))
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = sim_stream_resolve(&stream);
    if (!result)
        result = sim_capture_check_stream(stream);
    if (!result)
        result = sim_stream_wait_for_loads(stream->context);
    if (!result && instance->last && !instance->last->done)
        result = sim_stream_submit_wait(stream, instance->last);
    if (!result)
        result = submit_graph(instance->graph, stream);
    if (result)
        return result;
    sim_work_release(instance->last);
    instance->last = sim_work_hold(sim_work_new(NULL, NULL, 0, 0));
    return sim_stream_submit(stream, instance->last);
}

static size_t position_of(CUgraphNode node)
{
    size_t position = 0;
    for (CUgraphNode other = node->graph->nodes; other != node; other = other->next)
        position++;
    return position;
}

static bool has_same_edges(CUgraphNode node, CUgraphNode other)
{
    bool is_same = node->edge_count == other->edge_count;
    for (size_t i = 0; is_same && i < node->edge_count; i++)
        is_same = position_of(node->edges[i].from) == position_of(other->edges[i].from) &&
                  memcmp(&node->edges[i].data, &other->edges[i].data, sizeof(CUgraphEdgeData)) == 0;
    return is_same;
}

/* Nodes are paired by their order. */
static CUgraphExecUpdateResult compare(CUgraph graph, CUgraph source)
{
    CUgraphExecUpdateResult result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    CUgraphNode node = graph->nodes, other = source->nodes;
    for (; node && other && !result; node = node->next, other = other->next)
        result = node->type != other->type      ? CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED
                 : !has_same_edges(node, other) ? CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED
                 : node->child                  ? compare(node->child, other->child)
                                                : CU_GRAPH_EXEC_UPDATE_SUCCESS;
    return !result && (node || other) ? CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED : result;
}

static void take_contents(CUgraph graph, CUgraph source)
{
    for (CUgraphNode node = graph->nodes, other = source->nodes; node;
         node = node->next, other = other->next) {
        sim_work_hold(other->content.work);
        sim_node_replace(node, &other->content);
        if (node->child)
            take_contents(node->child, other->child);
    }
    sim_graph_release_user_objects(graph);
    sim_graph_share_user_objects(graph, source);
}

CUresult sim_instance_update(CUgraphExec instance, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    if (!info || !sim_pool_holds(&instances, instance) || !sim_graph_exists(graph))
        return CUDA_ERROR_INVALID_VALUE;
    *info = (CUgraphExecUpdateResultInfo){.result = compare(instance->graph, graph)};
    if (info->result)
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    take_contents(instance->graph, graph);
    return CUDA_SUCCESS;
}

CUresult sim_instance_update_v1(CUgraphExec instance, CUgraph graph, CUgraphNode *failed,
                                CUgraphExecUpdateResult *reason)
{
    CUgraphExecUpdateResultInfo info = {.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    CUresult result = sim_instance_update(instance, graph, &info);
    if (failed)
        *failed = info.errorNode;
    if (reason)
        *reason = info.result;
    return result;
}

static CUgraphNode find_node(CUgraphExec instance, CUgraphNode source)
{
    return sim_pool_holds(&instances, instance) ? sim_graph_find_clone(instance->graph, source)
                                                : NULL;
}

CUresult sim_instance_set_child(CUgraphExec instance, CUgraphNode source, CUgraph child)
{
    CUgraphNode node = find_node(instance, source);
    if (!node || !node->child || !sim_graph_exists(child) || compare(node->child, child))
        return CUDA_ERROR_INVALID_VALUE;
    take_contents(node->child, child);
    return CUDA_SUCCESS;
}

CUresult sim_instance_set(CUgraphExec instance, CUgraphNode source, CUgraphNodeParams *parameters)
{
    if (parameters && parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return sim_instance_set_child(instance, source, parameters->graph.graph);
    return sim_node_fill(find_node(instance, source), parameters);
}

CUresult sim_instance_set_kernel(CUgraphExec instance, CUgraphNode source,
                                 const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    CUgraphNodeParams parameters = sim_node_describe_kernel(kernel);
    return sim_instance_set(instance, source, &parameters);
}

CUresult sim_instance_set_kernel_v1(CUgraphExec instance, CUgraphNode source,
                                    const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    CUDA_KERNEL_NODE_PARAMS_v2 longer = {0};
    if (kernel)
        memcpy(&longer, kernel, sizeof *kernel);
    return sim_instance_set_kernel(instance, source, &longer);
}

CUresult sim_instance_set_copy(CUgraphExec instance, CUgraphNode source, const CUDA_MEMCPY3D *copy,
                               CUcontext context)
{
    CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyCtx = context};
    if (copy)
        parameters.memcpy.copyParams = *copy;
    return sim_instance_set(instance, source, &parameters);
}

CUresult sim_instance_set_fill(CUgraphExec instance, CUgraphNode source,
                               const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context)
{
    CUgraphNodeParams parameters = sim_node_describe_fill(fill);
    parameters.memset.ctx = context;
    return sim_instance_set(instance, source, &parameters);
}

CUresult sim_instance_set_host(CUgraphExec instance, CUgraphNode source,
                               const CUDA_HOST_NODE_PARAMS *call)
{
    if (!call)
        return CUDA_ERROR_INVALID_VALUE;
    CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_HOST,
                                    .host = {call->fn, call->userData}};
    return sim_instance_set(instance, source, &parameters);
}

CUresult sim_instance_set_record(CUgraphExec instance, CUgraphNode source, CUevent event)
{
    CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                                    .eventRecord.event = event};
    return sim_instance_set(instance, source, &parameters);
}

/* No graph can have a node of the next four kinds. */
CUresult sim_instance_set_wait(CUgraphExec instance, CUgraphNode source, CUevent event)
{
    (void)instance, (void)source, (void)event;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_instance_set_memory_operations(CUgraphExec instance, CUgraphNode source,
                                            const CUDA_BATCH_MEM_OP_NODE_PARAMS *operations)
{
    (void)instance, (void)source, (void)operations;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_instance_set_semaphore_signal(CUgraphExec instance, CUgraphNode source,
                                           const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS *semaphores)
{
    (void)instance, (void)source, (void)semaphores;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_instance_set_semaphore_wait(CUgraphExec instance, CUgraphNode source,
                                         const CUDA_EXT_SEM_WAIT_NODE_PARAMS *semaphores)
{
    (void)instance, (void)source, (void)semaphores;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_instance_enable(CUgraphExec instance, CUgraphNode source, unsigned is_enabled)
{
    CUgraphNode node = find_node(instance, source);
    if (!node || node->type > CU_GRAPH_NODE_TYPE_MEMSET)
        return CUDA_ERROR_INVALID_VALUE;
    node->is_disabled = !is_enabled;
    return CUDA_SUCCESS;
}
