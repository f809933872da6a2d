/* A graph's kernel node, while it takes the way of a launch. Nothing is queued for it alone: the
 * choice for it is noted, and "making the launch" launches the whole graph. */
#ifndef KTUNE_LIBRARY_CORE_NODE_CALL_H
#define KTUNE_LIBRARY_CORE_NODE_CALL_H

#include "policy/policy.h"
#include "preload/cuda/driver.h"

#include <stdlib.h>

struct launch_choice;

/* An event to record, or without one a copy. */
struct node_step {
    CUevent event;
    CUdeviceptr to;
    CUdeviceptr from;
    size_t size;
};

struct node_steps {
    struct node_step *items;
    size_t count;
};

struct node_call {
    struct launch_choice *choice;
    bool is_pending; /* Its key wants to see the next replay too. */
    /* What is to run right before and after the original, should it be launched. */
    struct node_steps before;
    struct node_steps after;
    /* Launches the graph, unless that has been done for another node. */
    CUresult (*launch)(struct node_call *node);
    bool is_launched;
    bool is_left_alone;    /* Its graph is being instantiated, and can have no substitute. */
    CUresult steps_result; /* After a failure, the graph was launched without them. */
};

/* Whether a graph that is left alone may have the rule's winners. Nothing could take them out again
 * when a guard or an audit fails. */
static inline bool node_call_may_keep(const struct rule *rule)
{
    return !rule->is_automatic && !rule->recompiles;
}

static inline CUresult node_steps_add(struct node_steps *steps, struct node_step step)
{
    struct node_step *items = reallocarray(steps->items, steps->count + 1, sizeof *items);
    if (!items)
        return CUDA_ERROR_OUT_OF_MEMORY;
    steps->items = items;
    items[steps->count++] = step;
    return CUDA_SUCCESS;
}

static inline void node_call_clear_steps(struct node_call *node)
{
    free(node->before.items);
    free(node->after.items);
    node->before = node->after = (struct node_steps){0};
}

#endif
