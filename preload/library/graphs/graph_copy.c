#include "preload/library/graphs/graph_copy.h"

#include "policy/base/hash.h"
#include "preload/library/objects/kernel_index.h"

#include <stdlib.h>

/* Drivers may know attributes that ktune does not, and those rule a node's tuning out. */
#define ATTRIBUTE_IDS 32

/* A bit for each id that the driver has refused. Asking again would take a microsecond. */
static atomic_uint unknown_attributes = 1U << CU_LAUNCH_ATTRIBUTE_IGNORE;

CUresult node_edges_fill(struct node_edges *edges, CUgraphNode node,
                         PFN_cuGraphNodeGetDependencies_v12030 list)
{
    *edges = (struct node_edges){0};
    CUresult result = list(node, NULL, NULL, &edges->count);
    if (result != CUDA_SUCCESS || !edges->count)
        return result;
    edges->nodes = calloc(edges->count, sizeof *edges->nodes);
    edges->data = calloc(edges->count, sizeof *edges->data);
    return edges->nodes && edges->data ? list(node, edges->nodes, edges->data, &edges->count)
                                       : CUDA_ERROR_OUT_OF_MEMORY;
}

void node_edges_clear(struct node_edges *edges)
{
    free(edges->nodes);
    free(edges->data);
}

static int compare_names(const void *one, const void *other)
{
    uintptr_t first = (uintptr_t)((const struct node_name *)one)->handle;
    uintptr_t second = (uintptr_t)((const struct node_name *)other)->handle;
    return (first > second) - (first < second);
}

struct node *graph_copy_find(const struct graph_copy *copy, CUgraphNode handle)
{
    const struct node_name *name = copy->names
                                       ? bsearch(&(struct node_name){.handle = handle}, copy->names,
                                                 copy->count, sizeof *name, compare_names)
                                       : NULL;
    return name ? &copy->nodes[name->index] : NULL;
}

static CUresult list_graph(struct graph_copy *copy, CUgraph source, CUgraph clone, size_t parent)
{
    size_t count = 0;
    CUresult result = driver.graph_get_nodes(source, NULL, &count);
    if (result != CUDA_SUCCESS || !count)
        return result;
    CUgraphNode *handles = calloc(count, sizeof *handles);
    struct node *nodes =
        handles ? reallocarray(copy->nodes, copy->count + count, sizeof *nodes) : NULL;
    if (nodes)
        copy->nodes = nodes;
    result = nodes ? driver.graph_get_nodes(source, handles, &count) : CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; result == CUDA_SUCCESS && i < count; i++) {
        struct node *node = &nodes[copy->count++];
        *node = (struct node){.handle = handles[i], .copy = handles[i], .parent = parent};
        result = driver.node_get_type(node->handle, &node->type);
        if (result == CUDA_SUCCESS && clone != source)
            result = driver.node_find_in_clone(&node->copy, node->handle, clone);
    }
    free(handles);
    return result;
}

static CUresult list_nodes(struct graph_copy *copy, CUgraph source, CUgraph clone)
{
    CUresult result = list_graph(copy, source, clone, NODE_NONE);
    for (size_t i = 0; result == CUDA_SUCCESS && i < copy->count; i++) {
        copy->nodes[i].first_child = copy->count;
        if (copy->nodes[i].type == CU_GRAPH_NODE_TYPE_GRAPH &&
            (result = driver.node_get_child(copy->nodes[i].handle, &source)) == CUDA_SUCCESS &&
            (result = driver.node_get_child(copy->nodes[i].copy, &clone)) == CUDA_SUCCESS)
            result = list_graph(copy, source, clone, i);
    }
    if (result != CUDA_SUCCESS)
        return result;
    if (!(copy->names = calloc(copy->count + 1, sizeof *copy->names)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < copy->count; i++)
        copy->names[i] = (struct node_name){copy->nodes[i].handle, i};
    qsort(copy->names, copy->count, sizeof *copy->names, compare_names);
    return CUDA_SUCCESS;
}

static CUresult read_edges(struct graph_copy *copy, struct node *node)
{
    struct node_edges edges;
    CUresult result = node_edges_fill(&edges, node->handle, driver.node_get_dependencies);
    if (result == CUDA_SUCCESS &&
        !(node->dependencies = calloc(edges.count + 1, sizeof *node->dependencies)))
        result = CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; result == CUDA_SUCCESS && i < edges.count; i++) {
        struct node *from = graph_copy_find(copy, edges.nodes[i]);
        node->dependencies[node->dependency_count++] = (size_t)(from - copy->nodes);
        node->starts_early |= edges.data[i].type != CU_GRAPH_DEPENDENCY_TYPE_DEFAULT;
        if (node->starts_early)
            launch_note_hazard(LAUNCH_HAZARD_EARLY_STARTS);
        if (edges.data[i].from_port > CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC ||
            edges.data[i].to_port)
            from->is_fixed = node->is_fixed = true;
    }
    node_edges_clear(&edges);
    const size_t facts[] = {node->type, node->parent, node->dependency_count};
    copy->topology = hash_bytes(hash_bytes(copy->topology, facts, sizeof facts), node->dependencies,
                                node->dependency_count * sizeof *node->dependencies);
    return result;
}

/* A node has a value for every attribute, where a launch lists only those that it sets. */
static bool is_set(const CUlaunchAttribute *attribute, const struct shape *shape)
{
    static const CUlaunchAttribute unset;
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE &&
        !launch_has_cluster(shape))
        return false;
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP)
        return attribute->value.memSyncDomainMap.default_ != 0 ||
               attribute->value.memSyncDomainMap.remote != 1;
    return memcmp(attribute->value.pad, unset.value.pad, sizeof unset.value.pad) != 0;
}

static int read_attributes(struct node *node, struct error *error)
{
    struct launch *launch = &node->call.launch;
    CUlaunchAttribute found[ATTRIBUTE_IDS];
    unsigned count = 0;
    for (unsigned id = 0; id < ATTRIBUTE_IDS; id++) {
        if (unknown_attributes & 1U << id)
            continue;
        CUlaunchAttribute *attribute = memset(&found[count], 0, sizeof *found);
        attribute->id = (CUlaunchAttributeID)id;
        CUresult result = driver.node_get_attribute(node->copy, attribute->id, &attribute->value);
        if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_NOT_SUPPORTED)
            unknown_attributes |= 1U << id;
        else if (driver_check(result, "read a node's attributes", error) < 0)
            return -1;
        else if (!is_set(attribute, &launch->shape))
            continue;
        else if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
            return error_set(error, "device code may update its nodes");
        else
            launch_shape_take_attribute(&launch->shape, &found[count++]);
    }
    CUlaunchAttribute *attributes = count ? calloc(count, sizeof *found) : NULL;
    if (count && !attributes)
        return error_no_memory(error);
    free((void *)launch->attributes);
    launch->attributes = count ? memcpy(attributes, found, count * sizeof *found) : NULL;
    launch->attribute_count = count;
    return 0;
}

/* A node has both handles. The runtime's own launches name the CUkernel. */
static struct kernel *find_kernel(const CUDA_KERNEL_NODE_PARAMS_v2 *parameters)
{
    struct kernel *kernel = kernel_index_find(parameters->func);
    if (kernel || (kernel = kernel_index_find(parameters->kern)))
        return kernel;
    CUlibrary library = parameters->kern ? module_library_of(parameters->kern) : NULL;
    object_lock();
    bool is_known = library && module_find_handle(library);
    object_unlock();
    struct context_guard guard;
    if (!context_enter(&guard, parameters->ctx))
        return NULL;
    kernel = kernel_get(is_known ? (CUfunction)parameters->kern : parameters->func);
    context_leave(&guard);
    return kernel;
}

int graph_copy_read_kernel(struct graph_copy *copy, struct node *node, struct error *error)
{
    CUDA_KERNEL_NODE_PARAMS_v2 now = {0};
    if (driver_check(driver.node_get_kernel(node->copy, &now), "read a node", error) < 0)
        return -1;
    if (!now.ctx || (copy->context && now.ctx != copy->context))
        return error_set(error, "its kernels are not all of one context");
    copy->context = now.ctx;
    struct call *call = &node->call;
    struct shape *shape = &call->launch.shape;
    struct shape former = *shape;
    bool is_new = now.func != call->launch.function;
    memcpy(shape->grid, (uint32_t[]){now.gridDimX, now.gridDimY, now.gridDimZ}, sizeof shape->grid);
    memcpy(shape->block, (uint32_t[]){now.blockDimX, now.blockDimY, now.blockDimZ},
           sizeof shape->block);
    shape->shared = now.sharedMemBytes;
    call->entry = CALL_NODE;
    call->parameters = now.kernelParams;
    call->extra = now.extra;
    bool is_alike = !is_new && memcmp(former.grid, shape->grid, sizeof former.grid) == 0;
    node->choice = (struct launch_choice){.is_undecided = !is_alike || node->choice.is_undecided};
    node->is_changed = true;
    if (!is_alike)
        node->original_us = 0;
    if (!is_new)
        return 0;
    bool is_update = call->launch.function;
    call->launch.function = now.func;
    if (!(call->kernel = find_kernel(&now)))
        return error_set(error, "the driver does not describe one of its kernels");
    node->kernel_handle = call->kernel->handle;
    node->kernel_serial = call->kernel->serial;
    if (read_attributes(node, error) < 0)
        return -1;
    /* A function may bring a cluster size with it, and no call tells which one is in force. */
    return is_update && launch_has_cluster(shape)
               ? error_set(error, "a node with clusters has been given another function")
               : 0;
}

static bool follows_one_kernel(const struct graph_copy *copy, const struct node *node)
{
    const struct node *previous =
        node->dependency_count == 1 ? &copy->nodes[node->dependencies[0]] : NULL;
    return previous && previous->type == CU_GRAPH_NODE_TYPE_KERNEL && !node->starts_early &&
           !previous->call.launch.shape.cooperative && !node->call.launch.shape.cooperative;
}

static int read_nodes(struct graph_copy *copy, CUgraph source, CUgraph clone, struct error *error)
{
    copy->kernel_removals = kernel_removals;
    int result = driver_check(list_nodes(copy, source, clone), "list its nodes", error);
    for (struct node *node = copy->nodes; result == 0 && node < copy->nodes + copy->count; node++) {
        result = driver_check(read_edges(copy, node), "list its edges", error);
        if (result == 0 && node->type == CU_GRAPH_NODE_TYPE_KERNEL)
            result = graph_copy_read_kernel(copy, node, error);
    }
    const struct context *context =
        result == 0 && copy->context ? context_get(copy->context) : NULL;
    for (struct node *node = copy->nodes; context && node < copy->nodes + copy->count; node++)
        node->may_overlap =
            context->limits.cc >= OVERLAP_LEAST_CC && follows_one_kernel(copy, node);
    return result;
}

int graph_copy_fill(struct graph_copy *copy, CUgraph source, struct error *error)
{
    CUgraph clone;
    CUresult cloned = driver.graph_clone(&clone, source);
    if (cloned == CUDA_SUCCESS)
        copy->graph = clone;
    int result = read_nodes(copy, source, copy->graph ? copy->graph : source, error);
    copy->is_unclonable = cloned == CUDA_ERROR_NOT_SUPPORTED && result == 0;
    if (copy->is_unclonable)
        result = error_set(error, "it has allocation, free or conditional nodes");
    else if (result == 0)
        result = driver_check(cloned, "clone it", error);
    if (result < 0)
        graph_copy_drop_graph(copy);
    return result;
}

static void inherit(struct node *node, const struct node *former)
{
    node->handle = former->handle;
    node->is_disabled = former->is_disabled;
    node->counted_replays = former->counted_replays;
    node->timed_cycle = former->timed_cycle;
    if (node_is_alike(node, former))
        node->original_us = former->original_us;
}

/* Later calls still name the nodes of the graph that was instantiated. */
int graph_copy_update(struct graph_copy *copy, CUgraph source, struct error *error)
{
    struct graph_copy fresh = {0};
    int result = graph_copy_fill(&fresh, source, error);
    if (result == 0 && (fresh.count != copy->count || fresh.topology != copy->topology))
        result = error_set(error, "an update has its nodes in another order");
    if (result == 0) {
        for (size_t i = 0; i < fresh.count; i++)
            inherit(&fresh.nodes[i], &copy->nodes[i]);
        memcpy(fresh.names, copy->names, fresh.count * sizeof *fresh.names);
        struct graph_copy former = *copy;
        *copy = fresh;
        fresh = former;
    }
    graph_copy_clear(&fresh);
    return result;
}

static CUresult copy_edges(CUgraph graph, CUgraphNode former, CUgraphNode node)
{
    struct node_edges before;
    struct node_edges after = {0};
    CUresult result = node_edges_fill(&before, former, driver.node_get_dependencies);
    if (result == CUDA_SUCCESS)
        result = node_edges_fill(&after, former, driver.node_get_dependents);
    for (size_t i = 0; result == CUDA_SUCCESS && i < before.count; i++)
        result = driver.graph_add_edges(graph, &before.nodes[i], &node, &before.data[i], 1);
    for (size_t i = 0; result == CUDA_SUCCESS && i < after.count; i++)
        result = driver.graph_add_edges(graph, &node, &after.nodes[i], &after.data[i], 1);
    node_edges_clear(&before);
    node_edges_clear(&after);
    return result;
}

/* The source may itself be a node's child, so a new node is made from a clone of it. */
static CUresult replace_node(struct graph_copy *copy, struct node *node, CUgraph source,
                             CUgraph *child)
{
    CUgraph owner = copy->graph;
    CUgraphNodeParams parameters = node_parameters(CU_GRAPH_NODE_TYPE_GRAPH);
    CUresult result = node->parent == NODE_NONE
                          ? CUDA_SUCCESS
                          : driver.node_get_child(copy->nodes[node->parent].copy, &owner);
    if (result != CUDA_SUCCESS || (result = driver.graph_clone(&source, source)) != CUDA_SUCCESS)
        return result;
    parameters.graph.graph = source;
    CUgraphNode former = node->copy;
    result = driver.graph_add_node(&node->copy, owner, NULL, NULL, 0, &parameters);
    driver.graph_destroy(source);
    if (result == CUDA_SUCCESS)
        result = copy_edges(owner, former, node->copy);
    if (result == CUDA_SUCCESS)
        result = driver.node_destroy(former);
    return result == CUDA_SUCCESS ? driver.node_get_child(node->copy, child) : result;
}

bool graph_copy_lies_within(const struct graph_copy *copy, size_t index, size_t ancestor)
{
    while ((index = copy->nodes[index].parent) != NODE_NONE)
        if (index == ancestor)
            return true;
    return false;
}

/* Sets where each of the child's nodes is in the copy. False unless they have the same edges. */
static bool pair_nodes(const struct graph_copy *copy, size_t holder, const struct graph_copy *child,
                       size_t *places)
{
    size_t count = 0;
    for (size_t i = holder + 1; i < copy->count; i++)
        if (graph_copy_lies_within(copy, i, holder) && count++ < child->count)
            places[count - 1] = i;
    bool is_same = count == child->count;
    for (size_t i = 0; is_same && i < count; i++) {
        const struct node *node = &child->nodes[i];
        const struct node *former = &copy->nodes[places[i]];
        is_same = node->type == former->type &&
                  node->dependency_count == former->dependency_count &&
                  (node->parent == NODE_NONE ? holder : places[node->parent]) == former->parent;
        for (size_t j = 0; is_same && j < node->dependency_count; j++)
            is_same = places[node->dependencies[j]] == former->dependencies[j];
    }
    return is_same;
}

int graph_copy_replace_child(struct graph_copy *copy, struct node *node, CUgraph source,
                             struct error *error)
{
    CUgraph graph;
    if (driver_check(replace_node(copy, node, source, &graph), "replace a child graph", error) < 0)
        return -1;
    struct graph_copy child = {.context = copy->context};
    int result = read_nodes(&child, graph, graph, error);
    size_t *places = result == 0 ? calloc(child.count + 1, sizeof *places) : NULL;
    if (result == 0 && !(places && pair_nodes(copy, (size_t)(node - copy->nodes), &child, places)))
        result = error_set(error, "an update has its nodes in another order");
    for (size_t i = 0; result == 0 && i < child.count; i++) {
        struct node *kept = &copy->nodes[places[i]];
        struct node former = *kept;
        *kept = child.nodes[i];
        inherit(kept, &former);
        kept->parent = former.parent;
        kept->first_child = former.first_child;
        kept->dependencies = former.dependencies;
        child.nodes[i].call.launch.attributes = former.call.launch.attributes;
    }
    free(places);
    graph_copy_clear(&child);
    return result;
}

void graph_copy_drop_graph(struct graph_copy *copy)
{
    if (copy->graph)
        driver.graph_destroy(copy->graph);
    copy->graph = NULL;
}

void graph_copy_clear(struct graph_copy *copy)
{
    graph_copy_drop_graph(copy);
    for (size_t i = 0; i < copy->count; i++) {
        free(copy->nodes[i].dependencies);
        free((void *)copy->nodes[i].call.launch.attributes);
    }
    free(copy->nodes);
    free(copy->names);
    *copy = (struct graph_copy){0};
}

bool graph_copy_has_kernels(struct graph_copy *copy)
{
    unsigned removals = kernel_removals;
    for (size_t i = 0; removals != copy->kernel_removals && i < copy->count; i++) {
        const struct node *node = &copy->nodes[i];
        const struct kernel *kernel = kernel_index_find(node->kernel_handle);
        if (node->kernel_handle && (!kernel || kernel->serial != node->kernel_serial))
            return false;
    }
    copy->kernel_removals = removals;
    return true;
}

bool node_is_tunable(const struct node *node)
{
    if (!node_is_launched(node) || node->is_fixed)
        return false;
    const struct kernel *kernel = node->call.kernel;
    for (size_t i = 0; i < kernel->rule_count; i++)
        if (!kernel->rules[i]->graphs)
            return false;
    return kernel->rule_count;
}
