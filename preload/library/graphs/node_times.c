#include "preload/library/graphs/node_times.h"

#include "preload/library/graphs/allowance.h"
#include "preload/library/graphs/branch.h"

#include <stdlib.h>

#define INTERVAL_GROWTH 4

/* A timed node costs as much as this many others. */
#define TIMER_IN_NODES 3

static double speedup_of(const struct node *node)
{
    return node->choice.winner ? node->choice.winner->speedup : 1;
}

static bool is_sampled(const struct node *node)
{
    return node_is_tunable(node) && node->call.kernel->time;
}

struct choosing {
    struct node_times *times;
    struct graph_copy *copy;
    size_t first; /* Later cycles leave out some nodes, so that others that are alike get a turn. */
};

static bool choose_node(void *argument, size_t index)
{
    const struct choosing *choosing = argument;
    struct node_times *times = choosing->times;
    struct graph_copy *copy = choosing->copy;
    struct timed_node *timed = &times->timed[times->count];
    const struct node *node = &copy->nodes[index];
    if (index < choosing->first || times->count == NODE_TIMES_MOST || !is_sampled(node) ||
        node->timed_cycle == times->cycle || !launch_timer_has_event(&timed->timer.start) ||
        !launch_timer_has_event(&timed->timer.end))
        return false;
    *timed = (struct timed_node){timed->timer, index, node->kernel_serial, speedup_of(node)};
    times->count++;
    for (struct node *other = copy->nodes; other < copy->nodes + copy->count; other++)
        if (node_is_alike(node, other))
            other->timed_cycle = times->cycle;
    return true;
}

/* Whether this cycle has nodes yet to time, and which expense that would be. */
static bool is_due(struct node_times *times, struct graph_copy *copy, int64_t replays,
                   enum expense *expense)
{
    bool has_due_node = false;
    *expense = EXPENSE_RETIMED_REPLAY;
    for (struct node *node = copy->nodes; node < copy->nodes + copy->count; node++) {
        if (node->original_us == 0)
            node->timed_cycle = 0;
        if (!is_sampled(node))
            continue;
        has_due_node |= replays >= times->next_replay || node->timed_cycle != times->cycle;
        if (node->original_us == 0)
            *expense = EXPENSE_TIMED_REPLAY;
    }
    return has_due_node;
}

struct node_events *node_times_begin(struct node_times *times, struct graph_copy *copy,
                                     int64_t replays)
{
    enum expense expense;
    if (times->count || !launch_timer_most_streams() || !is_due(times, copy, replays, &expense) ||
        !allowance_covers(expense, copy->count) ||
        (!times->timed && !(times->timed = calloc(NODE_TIMES_MOST, sizeof *times->timed))))
        return NULL;
    if (replays >= times->next_replay) {
        times->cycle++;
        times->next_replay = (replays + 1) * INTERVAL_GROWTH;
    }
    struct node_events *events = calloc(copy->count, sizeof *events);
    size_t first = times->cycle > 1 ? (size_t)replays % copy->count : 0;
    if (events && !branch_choose(copy, choose_node, &(struct choosing){times, copy, first}))
        branch_choose(copy, choose_node, &(struct choosing){times, copy, 0});
    for (size_t i = 0; events && i < times->count; i++)
        events[times->timed[i].index] =
            (struct node_events){times->timed[i].timer.start, times->timed[i].timer.end};
    allowance_pay(expense, copy->count + TIMER_IN_NODES * times->count);
    return events;
}

/* The last to be chosen is the last to end. */
static void read_times(struct node_times *times, struct graph_copy *copy)
{
    for (double us; times->count; times->count--) {
        const struct timed_node *timed = &times->timed[times->count - 1];
        const struct node *node = &copy->nodes[timed->index];
        CUresult result = launch_timer_read(&timed->timer, &us);
        if (result == CUDA_ERROR_NOT_READY)
            return;
        for (struct node *other = copy->nodes; other < copy->nodes + copy->count; other++)
            if (result == CUDA_SUCCESS && node->kernel_serial == timed->kernel_serial &&
                node_is_alike(node, other))
                other->original_us = us * timed->speedup;
    }
}

void node_times_count_node(struct node *node, int64_t replays, bool is_last)
{
    struct time_sample sample = {.launches = replays - node->counted_replays,
                                 .us = node->original_us / speedup_of(node),
                                 .speedup = speedup_of(node),
                                 .overlap_us = node->choice.winner ? node->overlap_us : 0,
                                 .is_undecided = node->choice.is_undecided};
    sample.is_queued = is_sampled(node) && node->may_overlap &&
                       node->call.kernel->time->may_overlap &&
                       sample.us <= OVERLAP_LONGEST_KERNEL_US;
    if (is_sampled(node) && sample.us == 0 && !is_last)
        return;
    if (is_sampled(node) && sample.launches) {
        kernel_time_add(node->call.kernel->time, sample);
        allowance_add_undecided(kernel_time_undecided_us(sample));
    }
    node->counted_replays = replays;
}

void node_times_count(struct node_times *times, struct graph_copy *copy, int64_t replays,
                      bool is_last)
{
    read_times(times, copy);
    for (size_t i = 0; i < copy->count; i++)
        node_times_count_node(&copy->nodes[i], replays, is_last);
}

void node_times_clear(struct node_times *times)
{
    for (size_t i = 0; times->timed && i < NODE_TIMES_MOST; i++)
        launch_timer_clear(&times->timed[i].timer);
    free(times->timed);
    *times = (struct node_times){0};
}
