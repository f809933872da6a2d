#include "preload/library/graphs/known_winners.h"

#include "preload/common/log.h"
#include "preload/library/graphs/substitute.h"

static CUresult launch_nothing(struct node_call *node_call)
{
    (void)node_call;
    return CUDA_SUCCESS;
}

static bool place(CUgraphExec handle, struct node *node, node_router route)
{
    struct call call = node->call;
    call.is_sampled = true;
    call.node = &(struct node_call){&node->choice, .launch = launch_nothing, .is_launched = true,
                                    .is_left_alone = true};
    route(&call);
    const struct winner *winner = node->choice.winner;
    return winner && node_call_may_keep(winner->prepared.rule) &&
           substitute_set_winner(handle, node->handle, node);
}

void known_winners_place(CUgraphExec handle, struct graph_copy *copy, node_router route)
{
    struct context_guard guard;
    if (!copy->context || !context_enter(&guard, copy->context))
        return;
    size_t count = 0;
    for (struct node *node = copy->nodes; node < copy->nodes + copy->count; node++)
        count += node_is_tunable(node) && place(handle, node, route);
    context_leave(&guard);
    if (count)
        log_line(LOG_INFO, "known winners are in %zu of its nodes", count);
}
