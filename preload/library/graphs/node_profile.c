#include "preload/library/graphs/node_profile.h"

#include "preload/library/core/launch_timer.h"
#include "preload/library/graphs/branch.h"
#include "preload/library/profile/profile.h"

#include <stdlib.h>

struct choosing {
    struct graph_copy *copy;
    unsigned cycle;
    bool *is_chosen;
};

static bool can_be_timed(const struct node *node)
{
    return node_is_launched(node) && !node->is_fixed;
}

static bool choose_node(void *argument, size_t index)
{
    const struct choosing *choosing = argument;
    struct node *node = &choosing->copy->nodes[index];
    if (!can_be_timed(node) || node->timed_cycle == choosing->cycle)
        return false;
    node->timed_cycle = choosing->cycle;
    return choosing->is_chosen[index] = true;
}

/* A profile takes no snapshots, so it has their queue too. Where it has none, only a graph of one
 * branch is timed, since its events hold no queue that its nodes do not. */
static void choose_nodes(struct node_profile *profile, struct node_turns *turns,
                         struct graph_copy *copy, bool *is_chosen)
{
    turns->cycle += !turns->left;
    struct choosing choosing = {copy, turns->cycle, is_chosen};
    for (unsigned i = 0; i <= launch_timer_most_streams(); i++)
        profile->count += branch_choose(copy, choose_node, &choosing);
    size_t all = 0;
    turns->left = 0;
    for (const struct node *node = copy->nodes; node < copy->nodes + copy->count; node++) {
        all += can_be_timed(node);
        turns->left += can_be_timed(node) && node->timed_cycle != turns->cycle;
    }
    profile->is_whole = profile->count == all;
    if (!profile->is_whole && !launch_timer_most_streams())
        profile->count = 0;
}

int node_profile_begin(struct node_profile *profile, struct node_turns *turns,
                       struct graph_copy *copy, CUstream stream, struct error *error)
{
    *profile = (struct node_profile){.events = calloc(copy->count, sizeof *profile->events),
                                     .timed = calloc(copy->count, sizeof *profile->timed)};
    bool *is_chosen = calloc(copy->count, sizeof *is_chosen);
    int result = profile->events && profile->timed && is_chosen ? 0 : -1;
    if (result == 0)
        choose_nodes(profile, turns, copy, is_chosen);
    for (size_t i = 0; result == 0 && i < copy->count; i++) {
        if (!node_is_launched(&copy->nodes[i]))
            continue;
        struct node_events *events = &profile->events[i];
        struct call call = copy->nodes[i].call;
        call.launch.stream = call.stream = stream;
        if (!profile->count || !is_chosen[i])
            profile_count_node(&call, copy->context, !copy->nodes[i].is_fixed);
        else if (!(profile->timed[i] =
                       profile_begin_node(&call, copy->context, &events->start, &events->end)))
            result = -1;
    }
    free(is_chosen);
    return result < 0 ? error_set(error, "cannot time its nodes") : 0;
}

void node_profile_end(struct node_profile *profile, const struct graph_copy *copy, bool has_run)
{
    for (size_t i = 0; profile->timed && i < copy->count; i++)
        if (profile->timed[i])
            profile_end_node(profile->timed[i], copy->context, has_run);
    free(profile->events);
    free(profile->timed);
}
