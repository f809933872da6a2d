#include "preload/library/graphs/substitute.h"

#include "preload/library/objects/scratch_pool.h"

#include <stdlib.h>

/* The nodes that take one node's place, each behind the last. */
struct chain {
    struct launch_recorder recorder;
    CUgraph graph;
    CUcontext context;
    struct node_edges before; /* What the first is to depend on. */
    CUgraphNode last;
};

/* Gives a node other parameters, in a graph or in an executable one. */
struct setter {
    struct launch_recorder recorder;
    CUgraphExec executable;
    CUgraphNode node;
};

static CUDA_KERNEL_NODE_PARAMS_v2 describe_kernel(CUfunction function, const struct shape *shape,
                                                  void **arguments)
{
    return (CUDA_KERNEL_NODE_PARAMS_v2){
        function,        shape->grid[0],  shape->grid[1], shape->grid[2],           shape->block[0],
        shape->block[1], shape->block[2], shape->shared,  .kernelParams = arguments};
}

static CUresult set_kernel(struct launch_recorder *recorder, const struct launch *launch)
{
    const struct setter *setter = (struct setter *)recorder;
    CUDA_KERNEL_NODE_PARAMS_v2 kernel =
        describe_kernel(launch->function, &launch->shape, launch->arguments);
    return setter->executable ? driver.exec_set_kernel(setter->executable, setter->node, &kernel)
                              : driver.node_set_kernel(setter->node, &kernel);
}

static CUresult link_node(struct chain *chain, CUgraphNode node)
{
    const CUgraphNode *from = chain->last ? &chain->last : chain->before.nodes;
    size_t count = chain->last ? 1 : chain->before.count;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < count; i++)
        result = driver.graph_add_edges(chain->graph, &from[i], &node, NULL, 1);
    chain->last = node;
    return result;
}

static CUresult add_node(struct chain *chain, CUgraphNodeParams *parameters)
{
    CUgraphNode node;
    CUresult result = driver.graph_add_node(&node, chain->graph, NULL, NULL, 0, parameters);
    return result == CUDA_SUCCESS ? link_node(chain, node) : result;
}

static CUresult add_kernel(struct launch_recorder *recorder, const struct launch *launch)
{
    struct chain *chain = (struct chain *)recorder;
    CUDA_KERNEL_NODE_PARAMS_v2 kernel =
        describe_kernel(launch->function, &launch->shape, launch->arguments);
    CUgraphNode node;
    CUresult result = driver.graph_add_kernel(&node, chain->graph, NULL, 0, &kernel);
    if (result == CUDA_SUCCESS)
        result = link_node(chain, node);
    for (unsigned i = 0; result == CUDA_SUCCESS && i < launch->attribute_count; i++)
        result =
            driver.node_set_attribute(node, launch->attributes[i].id, &launch->attributes[i].value);
    return result;
}

static CUresult add_zeroing(struct launch_recorder *recorder, CUdeviceptr address, size_t bytes)
{
    struct chain *chain = (struct chain *)recorder;
    CUgraphNodeParams parameters = node_parameters(CU_GRAPH_NODE_TYPE_MEMSET);
    parameters.memset = (CUDA_MEMSET_NODE_PARAMS_v2){
        .dst = address, .elementSize = 1, .width = bytes, .height = 1, .ctx = chain->context};
    return add_node(chain, &parameters);
}

static CUresult add_step(struct chain *chain, struct node_step step)
{
    CUgraphNodeParams parameters =
        node_parameters(step.event ? CU_GRAPH_NODE_TYPE_EVENT_RECORD : CU_GRAPH_NODE_TYPE_MEMCPY);
    if (step.event) {
        parameters.eventRecord.event = step.event;
    } else {
        parameters.memcpy.copyCtx = chain->context;
        parameters.memcpy.copyParams = (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                                       .srcDevice = step.from,
                                                       .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                                       .dstDevice = step.to,
                                                       .WidthInBytes = step.size,
                                                       .Height = 1,
                                                       .Depth = 1};
    }
    return step.event || step.size ? add_node(chain, &parameters) : CUDA_SUCCESS;
}

static CUresult add_steps(struct chain *chain, struct node_steps steps)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < steps.count; i++)
        result = add_step(chain, steps.items[i]);
    return result;
}

/* Through the code that launches a winner on a stream, so that the same runs here. */
static CUresult record(const struct node *node, struct winner *winner,
                       struct launch_recorder *recorder)
{
    struct call call = node->call;
    void *spread[SIGNATURE_MAX_PARAMETERS];
    call.launch.recorder = recorder;
    call_unpack(&call, call.kernel->layout, spread);
    const struct variant_launch *prepared = &winner->prepared;
    const struct scope scope = {.arguments = call.launch.arguments,
                                .shape = &call.launch.shape,
                                .device = winner->loaded->original.device};
    return prepared->launch_count
               ? scratch_pool_launch(prepared, &call.launch, &scope)
               : variant_launch_issue(prepared, &call.launch, &node->choice.shape, &scope);
}

/* Whether the winner needs no more than other parameters for the node. */
static bool fits_in_place(const struct node *node, const struct winner *winner)
{
    const struct variant_launch *prepared = &winner->prepared;
    const struct shape *own = &node->call.launch.shape;
    return !prepared->launch_count && !prepared->zeroes && !launch_has_cluster(own) &&
           !launch_has_cluster(&node->choice.shape) &&
           own->cooperative == node->choice.shape.cooperative &&
           (!node->starts_early || !(prepared->drop & LAUNCH_DROP_EARLY_START) ||
            variant_launch_overlaps(prepared)) &&
           !(prepared->function &&
             driver_function_attribute(prepared->function,
                                       CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH));
}

static CUresult cut_edges(CUgraph graph, CUgraphNode node, struct node_edges *before,
                          struct node_edges *after)
{
    CUresult result = node_edges_fill(before, node, driver.node_get_dependencies);
    if (result == CUDA_SUCCESS)
        result = node_edges_fill(after, node, driver.node_get_dependents);
    for (size_t i = 0; result == CUDA_SUCCESS && i < before->count; i++)
        result = driver.graph_remove_edges(graph, &before->nodes[i], &node, &before->data[i], 1);
    for (size_t i = 0; result == CUDA_SUCCESS && i < after->count; i++)
        result = driver.graph_remove_edges(graph, &node, &after->nodes[i], &after->data[i], 1);
    return result;
}

/* A winner that fails before it has added anything leaves the original its place. */
static CUresult add_launch(struct chain *chain, const struct node *node, struct placed_node *placed)
{
    if (!placed->chosen || placed->has_winner)
        return link_node(chain, placed->handle);
    CUgraphNode last = chain->last;
    CUresult result = record(node, placed->chosen, &chain->recorder);
    if (result != CUDA_SUCCESS)
        return chain->last == last ? link_node(chain, placed->handle) : result;
    result = driver.node_destroy(placed->handle);
    placed->handle = NULL;
    placed->has_winner = true;
    return result;
}

static CUresult add_timer(struct chain *chain, CUevent event, CUgraphNode *timer)
{
    CUresult result = add_step(chain, (struct node_step){.event = event});
    *timer = event ? chain->last : NULL;
    return result;
}

/* All edges to and from the chain are ordinary ones. */
static CUresult replace_by_chain(struct chain *chain, const struct node *node,
                                 struct placed_node *placed, struct node_events events,
                                 const struct node_call *steps)
{
    struct node_edges after = {0};
    CUresult result = cut_edges(chain->graph, placed->handle, &chain->before, &after);
    if (result == CUDA_SUCCESS && steps)
        result = add_steps(chain, steps->before);
    if (result == CUDA_SUCCESS)
        result = add_timer(chain, events.start, &placed->timers[0]);
    if (result == CUDA_SUCCESS)
        result = add_launch(chain, node, placed);
    if (result == CUDA_SUCCESS)
        result = add_timer(chain, events.end, &placed->timers[1]);
    if (result == CUDA_SUCCESS && steps)
        result = add_steps(chain, steps->after);
    for (size_t i = 0; result == CUDA_SUCCESS && i < after.count; i++)
        result = driver.graph_add_edges(chain->graph, &chain->last, &after.nodes[i], NULL, 1);
    node_edges_clear(&chain->before);
    node_edges_clear(&after);
    return result;
}

static CUgraph graph_of(const struct substitute *substitute, const struct node *node)
{
    return node->parent == NODE_NONE ? substitute->graph : substitute->nodes[node->parent].child;
}

static CUresult place_kernel(struct substitute *substitute, const struct graph_copy *copy,
                             size_t index, const struct substitute_plan *plan, uint64_t id)
{
    const struct node *node = &copy->nodes[index];
    struct placed_node *placed = &substitute->nodes[index];
    bool is_observed = node == plan->observed;
    placed->chosen = is_observed ? NULL : node->choice.winner;
    if (placed->chosen && fits_in_place(node, placed->chosen)) {
        struct setter setter = {{.launch = set_kernel}, .node = placed->handle};
        CUresult result = record(node, placed->chosen, &setter.recorder);
        if (result != CUDA_SUCCESS)
            return result;
        placed->has_winner = true;
    }
    struct node_events events = plan->events ? plan->events[index] : (struct node_events){0};
    if (!is_observed && !events.start && (!placed->chosen || placed->has_winner))
        return CUDA_SUCCESS;
    struct chain chain = {{add_kernel, add_zeroing, substitute->graph, id},
                          .graph = graph_of(substitute, node),
                          .context = copy->context};
    return replace_by_chain(&chain, node, placed, events, is_observed ? plan->steps : NULL);
}

/* A kernel that lets its successor start, and then waits for another branch, could hang for lack of
 * multiprocessors. A recompiled one does neither. */
static bool may_be_overlapped(const struct placed_node *placed)
{
    return (placed->has_winner && placed->chosen->prepared.recompiled) ||
           !(launch_hazards & LAUNCH_HAZARD_EARLY_STARTS);
}

static bool may_overlap(const struct substitute *substitute, const struct graph_copy *copy,
                        size_t index)
{
    const struct node *node = &copy->nodes[index];
    const struct placed_node *placed = &substitute->nodes[index];
    if (!node->may_overlap || !placed->has_winner || !placed->handle ||
        !variant_launch_overlaps(&placed->chosen->prepared))
        return false;
    const struct placed_node *previous = &substitute->nodes[node->dependencies[0]];
    return !copy->nodes[node->dependencies[0]].is_disabled && previous->handle &&
           may_be_overlapped(previous);
}

static CUresult overlap(struct substitute *substitute, const struct node *node,
                        struct placed_node *placed)
{
    CUgraph graph = graph_of(substitute, node);
    struct placed_node *previous = &substitute->nodes[node->dependencies[0]];
    const CUgraphNode *from = &previous->handle;
    const CUgraphEdgeData edge = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                  .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    placed->overlaps = previous->is_overlapped = true;
    substitute->overlap_count++;
    CUresult result = driver.graph_remove_edges(graph, from, &placed->handle, NULL, 1);
    return result == CUDA_SUCCESS ? driver.graph_add_edges(graph, from, &placed->handle, &edge, 1)
                                  : result;
}

static CUresult find_nodes(struct substitute *substitute, const struct graph_copy *copy)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < copy->count; i++) {
        const struct node *node = &copy->nodes[i];
        struct placed_node *placed = &substitute->nodes[i];
        result = driver.node_find_in_clone(&placed->handle, node->copy, graph_of(substitute, node));
        if (result == CUDA_SUCCESS && node->type == CU_GRAPH_NODE_TYPE_GRAPH)
            result = driver.node_get_child(placed->handle, &placed->child);
    }
    return result;
}

static CUresult build(struct substitute *substitute, const struct graph_copy *copy,
                      const struct substitute_plan *plan)
{
    static _Atomic uint64_t last_id;
    uint64_t id = ++last_id;
    CUgraph graph;
    CUresult result = driver.graph_clone(&graph, copy->graph);
    if (result != CUDA_SUCCESS)
        return result;
    substitute->graph = graph;
    result = find_nodes(substitute, copy);
    for (size_t i = 0; result == CUDA_SUCCESS && i < copy->count; i++)
        if (node_is_launched(&copy->nodes[i]))
            result = place_kernel(substitute, copy, i, plan, id);
    for (size_t i = 0; result == CUDA_SUCCESS && plan->overlaps && i < copy->count; i++)
        if (may_overlap(substitute, copy, i))
            result = overlap(substitute, &copy->nodes[i], &substitute->nodes[i]);
    CUgraphExec handle;
    if (result != CUDA_SUCCESS ||
        (result = driver.graph_instantiate(&handle, graph, plan->flags)) != CUDA_SUCCESS)
        return result;
    substitute->handle = handle;
    for (size_t i = 0; result == CUDA_SUCCESS && i < copy->count; i++)
        if (copy->nodes[i].is_disabled)
            result = driver.exec_enable_node(handle, substitute->nodes[i].handle, false);
    return result;
}

int substitute_fill(struct substitute *substitute, const struct graph_copy *copy,
                    const struct substitute_plan *plan, struct error *error)
{
    if (!(substitute->nodes = calloc(copy->count, sizeof *substitute->nodes)))
        return error_no_memory(error);
    int result = driver_check(build(substitute, copy, plan), "make a graph in its place", error);
    if (result < 0)
        substitute_clear(substitute);
    return result;
}

void substitute_clear(struct substitute *substitute)
{
    if (substitute->handle)
        driver.exec_destroy(substitute->handle);
    if (substitute->graph)
        driver.graph_destroy(substitute->graph);
    free(substitute->nodes);
    *substitute = (struct substitute){0};
}

bool substitute_set_winner(CUgraphExec executable, CUgraphNode handle, const struct node *node)
{
    struct setter setter = {{.launch = set_kernel}, executable, handle};
    return fits_in_place(node, node->choice.winner) &&
           record(node, node->choice.winner, &setter.recorder) == CUDA_SUCCESS;
}

bool substitute_set_kernel(struct substitute *substitute, const struct graph_copy *copy,
                           size_t index)
{
    const struct node *node = &copy->nodes[index];
    struct placed_node *placed = &substitute->nodes[index];
    struct winner *winner = node->choice.winner;
    if (!placed->handle ||
        (placed->overlaps && !(winner && variant_launch_overlaps(&winner->prepared))))
        return false;
    placed->chosen = winner;
    placed->has_winner = winner;
    if (placed->is_overlapped && !may_be_overlapped(placed))
        return false;
    if (winner)
        return substitute_set_winner(substitute->handle, placed->handle, node);
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = describe_kernel(
        node->call.launch.function, &node->call.launch.shape, node->call.parameters);
    kernel.extra = node->call.extra;
    return driver.exec_set_kernel(substitute->handle, placed->handle, &kernel) == CUDA_SUCCESS;
}

bool substitute_set_events(struct substitute *substitute, size_t index, struct node_events events)
{
    const CUgraphNode *timers = substitute->nodes[index].timers;
    return driver.exec_set_record(substitute->handle, timers[0], events.start) == CUDA_SUCCESS &&
           driver.exec_set_record(substitute->handle, timers[1], events.end) == CUDA_SUCCESS;
}
