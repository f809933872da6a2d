#include "preload/library/graphs/graph.h"

#include "preload/common/log.h"
#include "preload/library/core/state.h"
#include "preload/library/graphs/allowance.h"
#include "preload/library/graphs/known_winners.h"
#include "preload/library/profile/profile.h"

#include <stdlib.h>

#define COPIED_FLAGS                                                                               \
    (CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |                                             \
     CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)

#define UNKNOWN_FUNCTIONS "ktune does not know this driver's functions for graphs"

/* Never held across a wait. */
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

void graph_count_last_replays(struct graph *graph)
{
    if (graph->copy.graph && graph_copy_has_kernels(&graph->copy))
        node_times_count(&graph->times, &graph->copy, graph->replays, true);
}

static void clear(struct graph *graph)
{
    graph_count_last_replays(graph);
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
    int result = graph_copy_fill(copy, source, error);
    if (!(flags & ~(unsigned long long)(COPIED_FLAGS | CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)))
        return result;
    copy->is_unclonable = false;
    return error_set(error, "device code may launch it, or it has a flag that is new");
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

void graph_note_instantiated(CUgraphExec handle, CUgraph source, unsigned long long flags,
                             node_router route)
{
    struct graph_copy copy = {0};
    struct error error = {0};
    objects_pin();
    int result = take_copy(&copy, source, flags, &error);
    if (result < 0)
        log_line(LOG_INFO, "a graph is left alone: %s", error_text(&error));
    if (copy.is_unclonable && !process_state.profiling)
        known_winners_place(handle, &copy, route);
    for (size_t i = 0; result < 0 && process_state.profiling && i < copy.count; i++)
        if (copy.nodes[i].call.kernel)
            profile_count_node(&copy.nodes[i].call, copy.context, false);
    if (result < 0 || !is_of_interest(&copy) || !add(handle, &copy, flags)) {
        allowance_pay(EXPENSE_COPY, copy.count);
        graph_copy_clear(&copy);
    }
    objects_unpin();
    error_clear(&error);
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

/* Those of a context, or with none given all. One that another thread is using is left out. */
static void visit_graphs(CUcontext context, void (*visit)(struct graph *graph))
{
    pthread_mutex_lock(&table_lock);
    for (struct graph *graph = graphs; graph; graph = graph->hh.next) {
        struct context_guard guard;
        if ((context && graph->context != context) || pthread_mutex_trylock(&graph->lock) != 0)
            continue;
        if (context_enter(&guard, graph->context)) {
            visit(graph);
            context_leave(&guard);
        }
        graph_unlock(graph);
    }
    pthread_mutex_unlock(&table_lock);
}

void graphs_discard_substitutes(CUcontext context)
{
    visit_graphs(context, graph_discard_substitutes);
}

/* A signal's handler may call `exit` while its thread has the table. */
void graphs_end_process(void)
{
    if (pthread_mutex_trylock(&table_lock) != 0)
        return;
    pthread_mutex_unlock(&table_lock);
    visit_graphs(NULL, graph_count_last_replays);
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
