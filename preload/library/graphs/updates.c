#include "preload/library/graphs/updates.h"

#include "preload/common/log.h"
#include "preload/library/core/state.h"
#include "preload/library/graphs/allowance.h"
#include "preload/library/graphs/graph.h"

/* So many updates for each node count as part of making the graph, and need no allowance. */
#define FREE_UPDATES 2

/* Gives the graph, locked and with its context entered, if ktune still has its list of nodes, and
 * with `needs_graph` also its copy. */
static struct graph *begin_change(CUgraphExec handle, bool needs_graph, struct context_guard *guard)
{
    struct graph *graph = graph_lock(handle);
    if (!graph)
        return NULL;
    struct error error = {0};
    bool is_followed = needs_graph ? graph->copy.graph != NULL : graph->copy.count > 0;
    if (is_followed && context_enter(guard, graph->context)) {
        if (graph_check_copy(graph))
            return graph;
        context_leave(guard);
    } else if (is_followed) {
        error_format(&error, "cannot enter its context");
        graph_leave_alone(graph, &error);
    }
    graph_unlock(graph);
    return NULL;
}

static void end_change(struct graph *graph, struct context_guard *guard, int result,
                       struct error *error)
{
    if (result < 0)
        graph_leave_alone(graph, error);
    context_leave(guard);
    graph_unlock(graph);
}

/* Only an update of the whole graph can bring the copy back. */
static void give_copy_up(struct graph *graph)
{
    if (graph->copy.graph)
        log_line(LOG_INFO, "a graph is left alone for now: following its updates costs too much");
    graph_count_last_replays(graph);
    graph_discard_substitutes(graph);
    graph_copy_drop_graph(&graph->copy);
}

static int take_update(struct graph *graph, CUgraph source, struct error *error)
{
    if (!allowance_covers(EXPENSE_COPY, 0)) {
        give_copy_up(graph);
        return 0;
    }
    if (graph->copy.graph)
        node_times_count(&graph->times, &graph->copy, graph->replays, false);
    allowance_pay(EXPENSE_COPY, graph->copy.count);
    graph_discard_substitutes(graph);
    graph->is_look_due = true;
    return graph_copy_update(&graph->copy, source, error);
}

void updates_note_graph(CUgraphExec handle, CUgraph source)
{
    struct context_guard guard;
    struct error error = {0};
    struct graph *graph = begin_change(handle, false, &guard);
    if (graph)
        end_change(graph, &guard, take_update(graph, source, &error), &error);
}

static void watch_node(struct graph *graph, const struct node *node)
{
    graph->is_watched |= node_is_tunable(node) && !node->call.kernel->is_passive;
}

/* A substitute gets a kernel's parameters at the next launch, together with the choice for them. */
static int take_kernel(struct graph *graph, struct node *node, CUgraphNodeParams *parameters,
                       struct error *error)
{
    node_times_count_node(node, graph->replays, false);
    if (driver_check(driver.node_set(node->copy, parameters), "repeat an update", error) < 0 ||
        graph_copy_read_kernel(&graph->copy, node, error) < 0)
        return -1;
    watch_node(graph, node);
    return 0;
}

static bool update_is_free(const struct graph *graph)
{
    return graph->updates <= FREE_UPDATES * graph->copy.count;
}

static int take_child(struct graph *graph, struct node *node, CUgraph child, struct error *error)
{
    if (graph->is_watched)
        node_times_count(&graph->times, &graph->copy, graph->replays, false);
    if (graph_copy_replace_child(&graph->copy, node, child, error) < 0)
        return -1;
    size_t count = 0;
    for (size_t i = 0; i < graph->copy.count; i++) {
        if (graph_copy_lies_within(&graph->copy, i, (size_t)(node - graph->copy.nodes))) {
            watch_node(graph, &graph->copy.nodes[i]);
            count++;
        }
    }
    graph->updates += count;
    if (!update_is_free(graph))
        allowance_pay(EXPENSE_UPDATE, count + 1);
    return 0;
}

/* The latest replays add to the allowance, but only once a timed one has ended. */
static bool can_afford_update(struct graph *graph)
{
    if (allowance_covers(EXPENSE_UPDATE, 0))
        return true;
    node_times_count(&graph->times, &graph->copy, graph->replays, false);
    return graph->times.count || allowance_covers(EXPENSE_UPDATE, 0);
}

static int take_parameters(struct graph *graph, CUgraphNode handle, CUgraphNodeParams *parameters,
                           struct error *error)
{
    struct node *node = graph_copy_find(&graph->copy, handle);
    if (!node || !parameters)
        return error_set(error, "ktune cannot follow the update of one of its nodes");
    graph->updates++;
    if (!update_is_free(graph)) {
        if (!can_afford_update(graph)) {
            give_copy_up(graph);
            return 0;
        }
        allowance_pay(EXPENSE_UPDATE, 0);
    }
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return take_kernel(graph, node, parameters, error);
    if ((node->type == CU_GRAPH_NODE_TYPE_GRAPH
             ? take_child(graph, node, parameters->graph.graph, error)
             : driver_check(driver.node_set(node->copy, parameters), "repeat an update", error)) <
        0)
        return -1;
    for (size_t i = 0; i < FORM_COUNT; i++) {
        const struct substitute *substitute = &graph->substitutes[i];
        if (substitute->handle &&
            driver.exec_set_node(substitute->handle,
                                 substitute->nodes[node - graph->copy.nodes].handle,
                                 parameters) != CUDA_SUCCESS)
            graph_discard_substitutes(graph);
    }
    return 0;
}

void updates_note_parameters(CUgraphExec handle, CUgraphNode node, CUgraphNodeParams *parameters)
{
    struct context_guard guard;
    struct error error = {0};
    struct graph *graph = begin_change(handle, true, &guard);
    if (graph)
        end_change(graph, &guard, take_parameters(graph, node, parameters, &error), &error);
}

static int take_enabled(struct graph *graph, CUgraphNode handle, bool is_enabled,
                        struct error *error)
{
    struct node *node = graph_copy_find(&graph->copy, handle);
    if (!node)
        return error_set(error, "ktune cannot follow the update of one of its nodes");
    if (node->is_disabled != is_enabled)
        return 0;
    if (graph->copy.graph)
        node_times_count_node(node, graph->replays, true);
    node->is_disabled = !is_enabled;
    node->is_changed = true;
    node->choice = (struct launch_choice){.is_undecided = true};
    for (size_t i = 0; i < FORM_COUNT; i++) {
        const struct substitute *substitute = &graph->substitutes[i];
        CUgraphNode placed =
            substitute->handle ? substitute->nodes[node - graph->copy.nodes].handle : NULL;
        if (substitute->handle &&
            (!placed || substitute->overlap_count || process_state.profiling ||
             driver.exec_enable_node(substitute->handle, placed, is_enabled) != CUDA_SUCCESS))
            graph_discard_substitutes(graph);
    }
    graph->is_look_due = true;
    return 0;
}

void updates_note_enabled(CUgraphExec handle, CUgraphNode node, bool is_enabled)
{
    struct context_guard guard;
    struct error error = {0};
    struct graph *graph = begin_change(handle, false, &guard);
    if (graph)
        end_change(graph, &guard, take_enabled(graph, node, is_enabled, &error), &error);
}
