#include "preload/library/graphs/replay.h"

#include "policy/base/clock.h"
#include "preload/common/log.h"
#include "preload/library/core/real_driver.h"
#include "preload/library/core/state.h"
#include "preload/library/events/events.h"
#include "preload/library/graphs/allowance.h"
#include "preload/library/graphs/graph.h"

#include <stdlib.h>

/* Looks then take about a thousandth of the time. */
#define LOOK_MS 8
#define LOOK_MS_PER_NODE 0.2

/* The forms are compared again when the winners save this much more. */
#define COMPARE_AGAIN 1.1

struct replay {
    struct node_call node_call; /* Of the node that is on its way. */
    const struct node *node;
    const struct graph_call *call;
    struct graph *graph;
    CUstream stream;
    unsigned long long stream_id; /* 0 until it is known. */
    bool wants_mark;
    CUresult result;
};

/* What a graph's winners come to. */
struct winners {
    size_t count;
    size_t overlapping;
    double saved_us;
};

static CUresult launch_handle(const struct graph_call *call, CUgraphExec handle)
{
    return call->per_thread ? REAL_DRIVER_CALL(graph_launch_ptsz, handle, call->stream)
                            : REAL_DRIVER_CALL(graph_launch, handle, call->stream);
}

CUresult replay_forward(const struct graph_call *call)
{
    return launch_handle(call, call->handle);
}

/* Unlike its handle, it never comes back. 0 where the driver does not say. */
static unsigned long long stream_id(struct replay *replay)
{
    if (!replay->stream_id && driver.stream_get_id(replay->stream, &replay->stream_id))
        replay->stream_id = 0;
    return replay->stream_id;
}

static bool has_last_stream(struct replay *replay)
{
    return stream_id(replay) && replay->stream_id == replay->graph->last.stream_id;
}

static bool has_event(struct last_launch *last)
{
    return last->event ||
           driver.event_create(&last->event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS;
}

static void report(const struct replay *replay, const struct substitute *substitute)
{
    const struct graph_copy *copy = &replay->graph->copy;
    for (size_t i = 0; copy->graph && i < copy->count; i++) {
        if (!node_is_launched(&copy->nodes[i]))
            continue;
        struct call call = copy->nodes[i].call;
        call.stream = replay->call->stream;
        bool has_winner = substitute && substitute->nodes[i].has_winner;
        events_launch(&call, has_winner ? substitute->nodes[i].chosen : NULL, replay->result);
    }
}

/* Null stands for the application's own. False if the driver refuses a substitute. */
static bool launch(struct replay *replay, const struct substitute *substitute)
{
    struct graph *graph = replay->graph;
    struct last_launch *last = &graph->last;
    CUgraphExec handle = substitute ? substitute->handle : graph->handle;
    if (last->is_marked && handle != last->handle && !has_last_stream(replay))
        driver.stream_wait_event(replay->stream, last->event, 0);
    replay->result = launch_handle(replay->call, handle);
    if (replay->result == CUDA_SUCCESS) {
        graph->replays++;
        *last = (struct last_launch){handle, stream_id(replay), last->event, false};
        if (substitute || replay->wants_mark)
            last->is_marked =
                has_event(last) && driver.event_record(last->event, replay->stream) == CUDA_SUCCESS;
    } else if (substitute) {
        return false;
    }
    replay->node_call.is_launched = true;
    if (process_state.reporting)
        report(replay, substitute);
    return true;
}

static int launch_substitute(struct replay *replay, const struct substitute *substitute,
                             struct error *error)
{
    /* Without that, no replay on another stream could wait for this one. */
    if (substitute && !has_event(&replay->graph->last))
        return error_set(error, "cannot create an event");
    return launch(replay, substitute)
               ? 0
               : driver_check(replay->result, "launch a graph in its place", error);
}

/* A substitute that serves a single replay. */
static int launch_once(struct replay *replay, struct substitute_plan plan, struct error *error)
{
    struct graph *graph = replay->graph;
    struct substitute substitute = {0};
    plan.flags = graph->flags;
    int result = substitute_fill(&substitute, &graph->copy, &plan, error);
    if (result == 0 && (result = launch_substitute(replay, &substitute, error)) == 0)
        graph->last.handle = NULL;
    substitute_clear(&substitute);
    return result;
}

static CUresult launch_for_node(struct node_call *node_call)
{
    struct replay *replay = (struct replay *)node_call;
    struct error error = {0};
    struct substitute_plan plan = {.observed = replay->node, .steps = node_call};
    node_call->steps_result = CUDA_ERROR_ILLEGAL_STATE;
    if (!node_call->is_launched && node_call->after.count)
        node_call->steps_result = launch_once(replay, plan, &error) == 0 ? CUDA_SUCCESS
                                  : error.code                           ? (CUresult)error.code
                                                                         : CUDA_ERROR_OUT_OF_MEMORY;
    error_clear(&error);
    if (!node_call->is_launched)
        launch(replay, NULL);
    return replay->result;
}

static void route_node(struct replay *replay, struct node *node)
{
    struct node_call *node_call = &replay->node_call;
    struct call call = node->call;
    call.node = node_call;
    call.stream = replay->stream;
    call.is_first = replay->call->is_first && !node_call->is_launched;
    call.is_sampled = true;
    replay->node = node;
    node_call->choice = &node->choice;
    node_call->is_pending = false;
    replay->call->route(&call);
    node_call_clear_steps(node_call);
    node->is_pending = node_call->is_pending;
}

/* No snapshot may take a winner along whose guards no longer hold. */
static void forget_doubtful_choices(struct graph *graph)
{
    unsigned allocations = allocations_now();
    for (struct node *node = graph->copy.nodes; node < graph->copy.nodes + graph->copy.count;
         node++) {
        struct winner *winner = node->choice.winner;
        if (!winner || (winner_is_valid(winner) &&
                        (allocations == graph->allocations || !winner->prepared.recompiled)))
            continue;
        node_times_count_node(node, graph->replays, false);
        node->choice = (struct launch_choice){0};
        node->is_pending = true;
    }
    graph->allocations = allocations;
}

static void follow_node(struct graph *graph, size_t index)
{
    struct node *node = &graph->copy.nodes[index];
    /* A disabled node too, since its former function may be unloaded. */
    for (size_t i = 0; node->type == CU_GRAPH_NODE_TYPE_KERNEL && i < FORM_COUNT; i++) {
        struct substitute *substitute = &graph->substitutes[i];
        if (!substitute->handle ||
            (!node->is_changed && substitute->nodes[index].chosen == node->choice.winner) ||
            substitute_set_kernel(substitute, &graph->copy, index))
            continue;
        if (node->is_changed)
            graph_discard_substitutes(graph);
        else
            graph_drop_substitutes(graph);
    }
    node->is_changed = false;
}

static struct winners choose(struct replay *replay, bool looks)
{
    struct graph *graph = replay->graph;
    struct winners winners = {0};
    bool is_pending = false;
    forget_doubtful_choices(graph);
    for (size_t i = 0; i < graph->copy.count; i++) {
        struct node *node = &graph->copy.nodes[i];
        if (looks || node->is_changed || node->is_pending) {
            node->is_pending = false;
            if (!process_state.profiling && node_is_tunable(node))
                route_node(replay, node);
            follow_node(graph, i);
        }
        is_pending |= node->is_pending;
        const struct winner *winner = node->choice.winner;
        if (winner) {
            winners.count++;
            winners.overlapping += variant_launch_overlaps(&winner->prepared);
            winners.saved_us += winner->saved_us;
        }
    }
    graph->is_watched = is_pending || winners.count;
    return winners;
}

/* Gives null without a failure where the application's own is to run. */
static int get_substitute(struct graph *graph, enum form form, struct substitute **substitute,
                          struct error *error)
{
    *substitute = &graph->substitutes[form];
    if ((*substitute)->handle)
        return 0;
    if (form == FORM_APPLICATION ||
        (graph->was_rebuilt && !allowance_covers(EXPENSE_SUBSTITUTE, 0))) {
        *substitute = NULL;
        return 0;
    }
    struct substitute_plan plan = {.flags = graph->flags, .overlaps = form == FORM_OVERLAPPING};
    return substitute_fill(*substitute, &graph->copy, &plan, error);
}

static void end_comparison(struct graph *graph)
{
    static const char *const names[] = {
        [FORM_APPLICATION] = "as it is",
        [FORM_WINNERS] = "with its winners",
        [FORM_OVERLAPPING] = "with its winners overlapping",
    };
    double us[FORM_COUNT];
    enum form best;
    if (!comparison_judge(graph->comparison, &best, us))
        return;
    double without_us =
        us[FORM_APPLICATION] > 0 ? fmin(us[FORM_APPLICATION], us[FORM_WINNERS]) : us[FORM_WINNERS];
    log_line(LOG_INFO, "a graph of %zu nodes runs %s: %.1f us with overlap, %.1f us without",
             graph->copy.count, names[best], us[FORM_OVERLAPPING], without_us);
    graph->form = best;
    const struct substitute *overlapping = &graph->substitutes[FORM_OVERLAPPING];
    for (size_t i = 0; i < graph->copy.count; i++)
        graph->copy.nodes[i].overlap_us =
            best == FORM_OVERLAPPING && overlapping->handle && overlapping->nodes[i].overlaps
                ? (without_us - us[best]) / (double)overlapping->overlap_count
                : 0;
    comparison_free(graph->comparison);
    graph->comparison = NULL;
    for (enum form form = FORM_WINNERS; form < FORM_COUNT; form++) {
        if (form != best && graph->last.handle == graph->substitutes[form].handle)
            graph->last.handle = NULL;
        if (form != best)
            substitute_clear(&graph->substitutes[form]);
    }
}

/* A winner that overlaps may owe all its gain to that, and a graph has shorter gaps to close than a
 * stream. So if all do, the application's own graph competes too. */
static enum form choose_form(struct graph *graph, struct winners winners,
                             struct launch_timer **timer)
{
    if (!winners.overlapping || !launch_timer_most_streams())
        return FORM_WINNERS;
    if (!graph->comparison && winners.saved_us > graph->compared_us * COMPARE_AGAIN &&
        (graph->comparison = calloc(1, sizeof *graph->comparison))) {
        graph->comparison->first =
            winners.overlapping == winners.count ? FORM_APPLICATION : FORM_WINNERS;
        graph->compared_us = winners.saved_us;
        if (graph->substitutes[FORM_OVERLAPPING].handle)
            graph_drop_substitutes(graph);
    }
    enum form form;
    if (graph->comparison && (*timer = comparison_next(graph->comparison, &form)))
        return form;
    if (graph->comparison)
        end_comparison(graph);
    return graph->form;
}

static int launch_winners(struct replay *replay, struct winners winners, struct error *error)
{
    struct launch_timer *timer = NULL;
    struct substitute *substitute;
    enum form form = choose_form(replay->graph, winners, &timer);
    if (get_substitute(replay->graph, form, &substitute, error) < 0)
        return -1;
    if (timer && !launch_timer_start(timer, replay->stream))
        timer = NULL;
    int result = launch_substitute(replay, substitute, error);
    if (timer)
        launch_timer_stop(timer, replay->stream);
    if (substitute)
        allowance_add_saving(winners.saved_us);
    return result;
}

static int launch_tuned(struct replay *replay, bool looks, struct error *error)
{
    struct graph *graph = replay->graph;
    if (looks)
        node_times_count(&graph->times, &graph->copy, graph->replays, false);
    struct winners winners = choose(replay, looks);
    if (replay->node_call.is_launched)
        return 0;
    struct node_events *events = looks && process_state.is_automatic
                                     ? node_times_begin(&graph->times, &graph->copy, graph->replays)
                                     : NULL;
    int result = events ? launch_once(replay, (struct substitute_plan){.events = events}, error)
                 : winners.count ? launch_winners(replay, winners, error)
                                 : 0;
    free(events);
    return result;
}

static int place_events(struct graph *graph, const struct node_events *events, struct error *error)
{
    struct substitute *substitute = &graph->substitutes[FORM_WINNERS];
    if (!substitute->handle)
        return substitute_fill(substitute, &graph->copy,
                               &(struct substitute_plan){.flags = graph->flags, .events = events},
                               error);
    for (size_t i = 0; i < graph->copy.count; i++)
        if (events[i].start && !substitute_set_events(substitute, i, events[i]))
            return error_set(error, "cannot give its nodes new events");
    return 0;
}

/* Where all nodes have events, one substitute serves, and each replay replaces them. */
static int launch_profiled(struct replay *replay, struct error *error)
{
    struct graph *graph = replay->graph;
    struct node_profile profile;
    choose(replay, false);
    int result = node_profile_begin(&profile, &graph->turns, &graph->copy, replay->stream, error);
    if (result == 0 && profile.count && !profile.is_whole)
        result = launch_once(replay, (struct substitute_plan){.events = profile.events}, error);
    else if (result == 0 && profile.count &&
             (result = place_events(graph, profile.events, error)) == 0)
        result = launch_substitute(replay, &graph->substitutes[FORM_WINNERS], error);
    node_profile_end(&profile, &graph->copy, result == 0);
    return result;
}

/* Only the driver can order a launch behind one on another stream that has no mark. */
static void launch_followed(struct replay *replay)
{
    struct graph *graph = replay->graph;
    struct error error = {0};
    int result = 0;
    replay->wants_mark = graph->replays && !has_last_stream(replay);
    if (!replay->wants_mark || graph->last.is_marked) {
        bool looks = graph->is_look_due;
        graph->is_look_due = false;
        if (looks)
            graph->next_look_ms =
                clock_now_ms() + LOOK_MS + LOOK_MS_PER_NODE * (double)graph->copy.count;
        result = process_state.profiling ? launch_profiled(replay, &error)
                                         : launch_tuned(replay, looks, &error);
    }
    if (!replay->node_call.is_launched)
        launch(replay, NULL);
    if (result < 0)
        graph_leave_alone(graph, &error);
}

static void launch_locked(struct replay *replay)
{
    struct graph *graph = replay->graph;
    struct context_guard guard;
    if (!graph->copy.graph || !(graph->is_look_due || graph->is_watched ||
                                process_state.reporting || process_state.profiling)) {
        launch(replay, NULL);
        return;
    }
    objects_pin();
    if (graph_check_copy(graph) && context_of_stream(replay->stream) == graph->context &&
        context_enter(&guard, graph->context)) {
        launch_followed(replay);
        context_leave(&guard);
    } else {
        launch(replay, NULL);
    }
    objects_unpin();
}

CUresult replay_launch(const struct graph_call *call)
{
    CUstream stream = stream_resolve(call->stream, call->per_thread);
    struct graph *graph = stream_may_be_captured(stream) ? NULL : graph_lock(call->handle);
    if (!graph)
        return replay_forward(call);
    struct replay replay = {
        {.launch = launch_for_node}, .call = call, .graph = graph, .stream = stream};
    launch_locked(&replay);
    /* Behind the launch, where the GPU does not wait for it. */
    graph->is_look_due |= clock_now_ms() >= graph->next_look_ms;
    graph_unlock(graph);
    return replay.result;
}
