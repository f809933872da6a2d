#include "preload/library/graphs/graph.h"

#include "preload/common/log.h"
#include "preload/library/core/state.h"
#include "preload/library/graphs/allowance.h"
#include "preload/library/profile/profile.h"

#include <stdlib.h>

#define COPIED_FLAGS                                                                               \
    (CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |                                             \
     CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)

#define UNKNOWN_FUNCTIONS "ktune does not know this driver's functions for graphs"

/* Held only for a look into the table. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct graph *graphs;
static atomic_bool is_distrusted;

/* The application may not destroy a graph while it uses it, so the record stays. */
struct graph *graph_lock(CUgraphExec handle)
{
    struct graph *graph;
    pthread_mutex_lock(&table_lock);
    HASH_FIND_PTR(graphs, &handle, graph);
    pthread_mutex_unlock(&table_lock);
    if (graph)
        pthread_mutex_lock(&graph->lock);
    return graph;
}

void graph_unlock(struct graph *graph)
{
    pthread_mutex_unlock(&graph->lock);
}

void graph_drop_substitutes(struct graph *graph)
{
    for (size_t i = 0; i < FORM_COUNT; i++)
        substitute_clear(&graph->substitutes[i]);
    if (graph->last.handle != graph->handle)
        graph->last.handle = NULL;
}

void graph_discard_substitutes(struct graph *graph)
{
    for (size_t i = 0; i < FORM_COUNT; i++) {
        if (graph->substitutes[i].handle) {
            allowance_pay(EXPENSE_SUBSTITUTE, graph->copy.count);
            graph->was_rebuilt = true;
        }
    }
    graph_drop_substitutes(graph);
}

static void count_last_replays(struct graph *graph)
{
    if (graph->copy.graph && graph_copy_has_kernels(&graph->copy))
        node_times_count(&graph->times, &graph->copy, graph->replays, true);
}

static void clear(struct graph *graph)
{
    count_last_replays(graph);
    graph_drop_substitutes(graph);
    comparison_free(graph->comparison);
    graph->comparison = NULL;
    node_times_clear(&graph->times);
    graph_copy_clear(&graph->copy);
    graph->is_watched = false;
}

void graph_leave_alone(struct graph *graph, struct error *error)
{
    log_line(LOG_INFO, "a graph is left alone: %s", error_text(error));
    error_clear(error);
    /* A node may have been read only in part. */
    graph_copy_drop_graph(&graph->copy);
    clear(graph);
}

bool graph_check_copy(struct graph *graph)
{
    if (!graph->copy.graph || (!is_distrusted && graph_copy_has_kernels(&graph->copy)))
        return true;
    struct error error = {0};
    error_format(&error, "%s",
                 is_distrusted ? UNKNOWN_FUNCTIONS : "one of its kernels has been unloaded");
    graph_leave_alone(graph, &error);
    return false;
}

static bool is_of_interest(const struct graph_copy *copy)
{
    for (size_t i = 0; i < copy->count; i++)
        if (node_is_tunable(&copy->nodes[i]) ||
            (node_is_launched(&copy->nodes[i]) &&
             (process_state.reporting || process_state.profiling)))
            return true;
    return false;
}

static int take_copy(struct graph_copy *copy, CUgraph source, unsigned long long flags,
                     struct error *error)
{
    if (is_distrusted || !driver.graph_add_node)
        return error_set(error, UNKNOWN_FUNCTIONS);
    if (!allowance_covers(EXPENSE_COPY, 0))
        return error_set(error, "the program replaces its graphs too often");
    if (graph_copy_fill(copy, source, error) < 0)
        return -1;
    return flags & ~(unsigned long long)(COPIED_FLAGS | CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)
               ? error_set(error, "device code may launch it, or it has a flag that is new")
               : 0;
}

static bool add(CUgraphExec handle, const struct graph_copy *copy, unsigned long long flags)
{
    struct graph *graph = malloc(sizeof *graph);
    if (!graph)
        return false;
    *graph = (struct graph){handle,
                            copy->context,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .flags = flags & COPIED_FLAGS,
                            .copy = *copy,
                            .is_look_due = true,
                            .form = FORM_WINNERS};
    pthread_mutex_lock(&table_lock);
    HASH_ADD_PTR(graphs, handle, graph);
    bool is_added = graph->hh.tbl;
    pthread_mutex_unlock(&table_lock);
    if (!is_added)
        free(graph);
    return is_added;
}

void graph_note_instantiated(CUgraphExec handle, CUgraph source, unsigned long long flags)
{
    struct graph_copy copy = {0};
    struct error error = {0};
    objects_pin();
    int result = take_copy(&copy, source, flags, &error);
    if (result < 0)
        log_line(LOG_INFO, "a graph is left alone: %s", error_text(&error));
    for (size_t i = 0; result < 0 && process_state.profiling && i < copy.count; i++)
        if (copy.nodes[i].call.kernel)
            profile_count_node(&copy.nodes[i].call, copy.context);
    if (result < 0 || !is_of_interest(&copy) || !add(handle, &copy, flags)) {
        allowance_pay(EXPENSE_COPY, copy.count);
        graph_copy_clear(&copy);
    }
    objects_unpin();
    error_clear(&error);
}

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
    count_last_replays(graph);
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

void graph_note_update(CUgraphExec handle, CUgraph source)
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
    allowance_pay(EXPENSE_UPDATE, count + 1);
    return 0;
}

static int take_parameters(struct graph *graph, CUgraphNode handle, CUgraphNodeParams *parameters,
                           struct error *error)
{
    struct node *node = graph_copy_find(&graph->copy, handle);
    if (!node || !parameters)
        return error_set(error, "ktune cannot follow the update of one of its nodes");
    if (!allowance_covers(EXPENSE_UPDATE, 0)) {
        give_copy_up(graph);
        return 0;
    }
    allowance_pay(EXPENSE_UPDATE, 0);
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

void graph_note_parameters(CUgraphExec handle, CUgraphNode node, CUgraphNodeParams *parameters)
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

void graph_note_enabled(CUgraphExec handle, CUgraphNode node, bool is_enabled)
{
    struct context_guard guard;
    struct error error = {0};
    struct graph *graph = begin_change(handle, false, &guard);
    if (graph)
        end_change(graph, &guard, take_enabled(graph, node, is_enabled, &error), &error);
}

/* An ended context has taken the executable graphs and the events with it. */
static void disown(struct graph *graph)
{
    graph->copy.graph = NULL;
    graph->last.event = NULL;
    for (size_t i = 0; i < FORM_COUNT; i++)
        graph->substitutes[i] = (struct substitute){.nodes = graph->substitutes[i].nodes};
    free(graph->comparison);
    graph->comparison = NULL;
    free(graph->times.timed);
    graph->times.timed = NULL;
}

static void free_graph(struct graph *graph, bool has_ended)
{
    struct context_guard guard;
    bool is_entered = !has_ended && context_enter(&guard, graph->context);
    objects_pin();
    if (has_ended)
        disown(graph);
    allowance_pay(EXPENSE_COPY, graph->copy.count);
    graph_discard_substitutes(graph);
    clear(graph);
    if (graph->last.event)
        driver.event_destroy(graph->last.event);
    objects_unpin();
    if (is_entered)
        context_leave(&guard);
    free(graph);
}

/* The one with that handle, or else any of that context. */
static struct graph *take_out(CUgraphExec handle, CUcontext context)
{
    pthread_mutex_lock(&table_lock);
    struct graph *graph = graphs;
    if (!context)
        HASH_FIND_PTR(graphs, &handle, graph);
    while (context && graph && graph->context != context)
        graph = graph->hh.next;
    if (graph)
        HASH_DEL(graphs, graph);
    pthread_mutex_unlock(&table_lock);
    return graph;
}

void graph_forget(CUgraphExec handle)
{
    struct graph *graph = take_out(handle, NULL);
    if (graph)
        free_graph(graph, false);
}

void graphs_forget_context(CUcontext context, bool has_ended)
{
    for (struct graph *graph; (graph = take_out(NULL, context));)
        free_graph(graph, has_ended);
}

void graphs_end_process(void)
{
    if (pthread_mutex_trylock(&table_lock) != 0)
        return;
    for (struct graph *graph = graphs; graph; graph = graph->hh.next) {
        struct context_guard guard;
        if (pthread_mutex_trylock(&graph->lock) != 0)
            continue;
        if (context_enter(&guard, graph->context)) {
            count_last_replays(graph);
            context_leave(&guard);
        }
        graph_unlock(graph);
    }
    pthread_mutex_unlock(&table_lock);
}

void graphs_distrust(const char *symbol)
{
    if (atomic_exchange(&is_distrusted, true))
        return;
    log_line(LOG_INFO, "%s is newer than this ktune, so graphs are left alone", symbol);
}

/* A child cannot use its parent's GPU. */
static void forget_in_child(void)
{
    pthread_mutex_init(&table_lock, NULL);
    graphs = NULL;
}

/* Not on first use, since a fork that is under way skips new handlers. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}
