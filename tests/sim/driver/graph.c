#include "tests/sim/driver/graph.h"

#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/pool.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

struct user_object {
    CUhostFn destroy;
    void *argument;
};

SIM_POOL(graphs, struct CUgraph_st, 4096);
SIM_POOL(nodes, struct CUgraphNode_st, 16384);
static uint64_t last_id;

CUgraph sim_graph_next(CUgraph graph)
{
    return sim_pool_next(&graphs, graph);
}

bool sim_graph_exists(CUgraph graph)
{
    return sim_pool_holds(&graphs, graph) && !graph->origin;
}

bool sim_node_exists(CUgraphNode node)
{
    return sim_pool_holds(&nodes, node);
}

CUresult sim_graph_create(CUgraph *out, unsigned flags)
{
    if (!out || flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!(*out = sim_pool_take(&graphs)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*out)->id = ++last_id;
    return CUDA_SUCCESS;
}

static void free_node(CUgraphNode node)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list holds this node.
    DL_DELETE(node->graph->nodes, node);
    sim_work_release(node->content.work);
    if (node->child)
        sim_graph_destroy(node->child);
    free(node->edges);
    sim_pool_give_back(&nodes, node);
}

void sim_graph_release_user_objects(CUgraph graph)
{
    for (struct sim_work *holder; (holder = graph->user_objects);) {
        graph->user_objects = holder->next;
        sim_work_release(holder);
    }
}

CUresult sim_graph_destroy(CUgraph graph)
{
    if (!sim_graph_exists(graph))
        return CUDA_ERROR_INVALID_VALUE;
    while (graph->nodes)
        free_node(graph->nodes);
    sim_graph_release_user_objects(graph);
    sim_pool_give_back(&graphs, graph);
    return CUDA_SUCCESS;
}

static struct sim_edge *find_edge(CUgraphNode from, CUgraphNode to)
{
    for (size_t i = 0; i < to->edge_count; i++)
        if (to->edges[i].from == from)
            return &to->edges[i];
    return NULL;
}

static CUresult add_edge(CUgraphNode from, CUgraphNode to, CUgraphEdgeData data)
{
    if (!sim_node_exists(from) || !sim_node_exists(to) || from->graph != to->graph || from == to ||
        find_edge(from, to))
        return CUDA_ERROR_INVALID_VALUE;
    if (data.type &&
        (from->type != CU_GRAPH_NODE_TYPE_KERNEL || to->type != CU_GRAPH_NODE_TYPE_KERNEL))
        return CUDA_ERROR_INVALID_VALUE;
    struct sim_edge *edges = reallocarray(to->edges, to->edge_count + 1, sizeof *edges);
    if (!edges)
        return CUDA_ERROR_OUT_OF_MEMORY;
    to->edges = edges;
    edges[to->edge_count++] = (struct sim_edge){from, data};
    return CUDA_SUCCESS;
}

static void remove_edge(CUgraphNode to, struct sim_edge *edge)
{
    memmove(edge, edge + 1, (size_t)(to->edges + --to->edge_count - edge) * sizeof *edge);
}

CUresult sim_graph_add_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                             const CUgraphEdgeData *data, size_t count)
{
    CUresult result = sim_graph_exists(graph) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; !result && i < count; i++)
        result = sim_node_exists(to[i]) && to[i]->graph == graph
                     ? add_edge(from[i], to[i], data ? data[i] : (CUgraphEdgeData){0})
                     : CUDA_ERROR_INVALID_VALUE;
    return result;
}

CUresult sim_graph_remove_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *data, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct sim_edge *edge =
            sim_node_exists(to[i]) && to[i]->graph == graph ? find_edge(from[i], to[i]) : NULL;
        if (!edge ||
            memcmp(&edge->data, data ? &data[i] : &(CUgraphEdgeData){0}, sizeof *data) != 0)
            return CUDA_ERROR_INVALID_VALUE;
        remove_edge(to[i], edge);
    }
    return CUDA_SUCCESS;
}

CUresult sim_node_destroy(CUgraphNode node)
{
    if (!sim_node_exists(node))
        return CUDA_ERROR_INVALID_VALUE;
    for (CUgraphNode other = node->graph->nodes; other; other = other->next) {
        struct sim_edge *edge = find_edge(node, other);
        if (edge)
            remove_edge(other, edge);
    }
    free_node(node);
    return CUDA_SUCCESS;
}

static CUresult add_node(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                         size_t count, CUgraphNodeType type)
{
    if (!out || !sim_pool_holds(&graphs, graph) || (count && !dependencies))
        return CUDA_ERROR_INVALID_VALUE;
    CUgraphNode node = *out = sim_pool_take(&nodes);
    if (!node)
        return CUDA_ERROR_OUT_OF_MEMORY;
    node->graph = graph;
    node->type = type;
    node->id = ++last_id;
    DL_APPEND(graph->nodes, node);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < count; i++)
        result = add_edge(dependencies[i], node, (CUgraphEdgeData){0});
    if (result)
        free_node(node);
    return result;
}

CUresult sim_graph_append(CUgraphNode *out, CUgraph graph, CUgraphNodeType type)
{
    CUgraphNode last = graph->nodes ? graph->nodes->prev : NULL;
    return add_node(out, graph, &last, last != NULL, type);
}

void sim_node_replace(CUgraphNode node, const struct sim_node_content *content)
{
    sim_work_release(node->content.work);
    node->content = *content;
}

CUresult sim_node_fill(CUgraphNode node, const CUgraphNodeParams *parameters)
{
    if (!node || !parameters || parameters->type != node->type)
        return CUDA_ERROR_INVALID_VALUE;
    struct sim_node_content content = node->content;
    content.work = NULL;
    CUresult result = CUDA_SUCCESS;
    switch (node->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        memcpy(&content.kernel, &parameters->kernel, sizeof content.kernel);
        result = sim_launch_prepare_node(&content);
        break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
        result = sim_copy_prepare_node(&content.work, parameters);
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
        content.work = sim_host_call_new(parameters->host.fn, parameters->host.userData);
        break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        content.event = parameters->eventRecord.event;
        break;
    case CU_GRAPH_NODE_TYPE_EMPTY:
        break;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    if (!result)
        sim_node_replace(node, &content);
    return result;
}

CUresult sim_node_set(CUgraphNode node, CUgraphNodeParams *parameters)
{
    if (!sim_node_exists(node) || !parameters || parameters->type != node->type)
        return CUDA_ERROR_INVALID_VALUE;
    if (node->type != CU_GRAPH_NODE_TYPE_GRAPH)
        return sim_node_fill(node, parameters);
    CUgraph child;
    CUresult result = sim_graph_clone(&child, parameters->graph.graph);
    if (result)
        return result;
    sim_graph_destroy(node->child);
    node->child = child;
    return CUDA_SUCCESS;
}

/* An allocation node has its memory from the start, and for ever. */
CUresult sim_graph_add(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                       const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *parameters)
{
    if (!parameters || data)
        return parameters ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE;
    CUresult result = add_node(out, graph, dependencies, count, parameters->type);
    if (result)
        return result;
    result = parameters->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC
                 ? sim_memory_allocate(&parameters->alloc.dptr, parameters->alloc.bytesize)
                 : sim_node_set(*out, parameters);
    if (result)
        free_node(*out);
    return result;
}

CUgraphNodeParams sim_node_describe_kernel(const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
    if (kernel)
        memcpy(&parameters.kernel, kernel, sizeof *kernel);
    return parameters;
}

CUgraphNodeParams sim_node_describe_fill(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_MEMSET};
    if (fill)
        memcpy(&parameters.memset, fill, sizeof *fill);
    return parameters;
}

CUresult sim_graph_add_kernel(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    CUgraphNodeParams parameters = sim_node_describe_kernel(kernel);
    return sim_graph_add(out, graph, dependencies, NULL, count, &parameters);
}

CUresult sim_node_set_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    CUgraphNodeParams parameters = sim_node_describe_kernel(kernel);
    return sim_node_set(node, &parameters);
}

static bool has_type(CUgraphNode node, CUgraphNodeType type)
{
    return sim_node_exists(node) && node->type == type;
}

CUresult sim_node_kernel(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    if (!kernel || !has_type(node, CU_GRAPH_NODE_TYPE_KERNEL))
        return CUDA_ERROR_INVALID_VALUE;
    *kernel = node->content.kernel;
    return CUDA_SUCCESS;
}

/* The others describe a launch's place in its stream. */
static bool has_attribute(CUgraphNode node, CUkernelNodeAttrID id)
{
    return has_type(node, CU_GRAPH_NODE_TYPE_KERNEL) &&
           (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE || id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
            id == CU_LAUNCH_ATTRIBUTE_PRIORITY ||
            id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE);
}

CUresult sim_node_attribute(CUgraphNode node, CUkernelNodeAttrID id, CUkernelNodeAttrValue *value)
{
    if (!value || !has_attribute(node, id))
        return CUDA_ERROR_INVALID_VALUE;
    *value = node->content.attributes[id];
    return CUDA_SUCCESS;
}

CUresult sim_node_set_attribute(CUgraphNode node, CUkernelNodeAttrID id,
                                const CUkernelNodeAttrValue *value)
{
    if (!value || !has_attribute(node, id))
        return CUDA_ERROR_INVALID_VALUE;
    struct sim_node_content content = node->content;
    content.attributes[id] = *value;
    CUresult result = sim_launch_prepare_node(&content);
    if (!result)
        sim_node_replace(node, &content);
    return result;
}

CUresult sim_node_type(CUgraphNode node, CUgraphNodeType *type)
{
    if (!type || !sim_node_exists(node))
        return CUDA_ERROR_INVALID_VALUE;
    *type = node->type;
    return CUDA_SUCCESS;
}

CUresult sim_node_child(CUgraphNode node, CUgraph *child)
{
    if (!child || !has_type(node, CU_GRAPH_NODE_TYPE_GRAPH))
        return CUDA_ERROR_INVALID_VALUE;
    *child = node->child;
    return CUDA_SUCCESS;
}

CUresult sim_graph_nodes(CUgraph graph, CUgraphNode *list, size_t *count)
{
    if (!count || !sim_pool_holds(&graphs, graph))
        return CUDA_ERROR_INVALID_VALUE;
    size_t found = 0;
    for (CUgraphNode node = graph->nodes; node && (!list || found < *count); node = node->next) {
        if (list)
            list[found] = node;
        found++;
    }
    *count = found;
    return CUDA_SUCCESS;
}

struct edge_list {
    CUgraphNode *nodes;
    CUgraphEdgeData *data;
    size_t room, count;
};

static void list_edge(struct edge_list *list, CUgraphNode node, CUgraphEdgeData data)
{
    if (list->nodes && list->count == list->room)
        return;
    if (list->nodes)
        list->nodes[list->count] = node;
    if (list->data)
        list->data[list->count] = data;
    list->count++;
}

CUresult sim_node_dependencies(CUgraphNode node, CUgraphNode *found, CUgraphEdgeData *data,
                               size_t *count)
{
    if (!count || !sim_node_exists(node))
        return CUDA_ERROR_INVALID_VALUE;
    struct edge_list list = {found, data, *count, 0};
    for (size_t i = 0; i < node->edge_count; i++)
        list_edge(&list, node->edges[i].from, node->edges[i].data);
    *count = list.count;
    return CUDA_SUCCESS;
}

CUresult sim_node_dependents(CUgraphNode node, CUgraphNode *found, CUgraphEdgeData *data,
                             size_t *count)
{
    if (!count || !sim_node_exists(node))
        return CUDA_ERROR_INVALID_VALUE;
    struct edge_list list = {found, data, *count, 0};
    for (CUgraphNode other = node->graph->nodes; other; other = other->next) {
        const struct sim_edge *edge = find_edge(node, other);
        if (edge)
            list_edge(&list, other, edge->data);
    }
    *count = list.count;
    return CUDA_SUCCESS;
}

CUgraphNode sim_graph_find_clone(CUgraph graph, CUgraphNode source)
{
    CUgraphNode found = NULL;
    for (CUgraphNode node = sim_node_exists(source) ? graph->nodes : NULL; node && !found;
         node = node->next)
        found = node->source_id == source->id ? node
                : node->child                 ? sim_graph_find_clone(node->child, source)
                                              : NULL;
    return found;
}

CUresult sim_node_find_in_clone(CUgraphNode *out, CUgraphNode source, CUgraph clone)
{
    return out && sim_graph_exists(clone) && (*out = sim_graph_find_clone(clone, source)) &&
                   (*out)->graph == clone
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_graph_share_user_objects(CUgraph graph, CUgraph source)
{
    for (const struct sim_work *holder = source->user_objects; holder; holder = holder->next) {
        struct sim_work *other = sim_work_clone(holder->source);
        if (!other)
            return CUDA_ERROR_OUT_OF_MEMORY;
        LL_PREPEND(graph->user_objects, other);
    }
    return CUDA_SUCCESS;
}

static CUresult copy_node(CUgraph graph, CUgraphNode source)
{
    CUgraphNode node;
    CUresult result = add_node(&node, graph, NULL, 0, source->type);
    if (result)
        return result;
    node->source_id = source->id;
    node->content = source->content;
    sim_work_hold(node->content.work);
    return source->child ? sim_graph_copy(&node->child, source->child) : CUDA_SUCCESS;
}

CUresult sim_graph_copy(CUgraph *out, CUgraph graph)
{
    CUgraph clone;
    CUresult result = sim_graph_create(&clone, 0);
    if (result)
        return result;
    result = sim_graph_share_user_objects(clone, graph);
    for (CUgraphNode node = graph->nodes; node && !result; node = node->next)
        result = copy_node(clone, node);
    for (CUgraphNode node = graph->nodes, twin = clone->nodes; node && !result;
         node = node->next, twin = twin->next)
        for (size_t i = 0; !result && i < node->edge_count; i++)
            result = add_edge(sim_graph_find_clone(clone, node->edges[i].from), twin,
                              node->edges[i].data);
    if (result)
        sim_graph_destroy(clone);
    else
        *out = clone;
    return result;
}

CUresult sim_graph_clone(CUgraph *out, CUgraph graph)
{
    if (!out || !sim_graph_exists(graph))
        return CUDA_ERROR_INVALID_VALUE;
    for (CUgraphNode node = graph->nodes; node; node = node->next)
        if (node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
            return CUDA_ERROR_NOT_SUPPORTED;
    return sim_graph_copy(out, graph);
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
    if (count != 1 || flags != CU_GRAPH_USER_OBJECT_MOVE)
        return CUDA_ERROR_NOT_SUPPORTED;
    struct sim_work *holder = sim_work_clone((struct sim_work *)object);
    if (!holder)
        return CUDA_ERROR_OUT_OF_MEMORY;
    LL_PREPEND(graph->user_objects, holder);
    return sim_user_object_release(object, 1);
}
