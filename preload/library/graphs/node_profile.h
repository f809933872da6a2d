/* The events with which `ktune profile` times the kernels of one replay. Only a few branches have
 * them at once, and the others get their turn in later replays. Callers are visiting the copy's
 * context. */
#ifndef KTUNE_LIBRARY_GRAPHS_NODE_PROFILE_H
#define KTUNE_LIBRARY_GRAPHS_NODE_PROFILE_H

#include "preload/library/graphs/substitute.h"

/* Starts as zeros, and lasts as long as the copy. */
struct node_turns {
    unsigned cycle; /* In each, every node is timed once. */
    size_t left;    /* The nodes that it has yet to time. */
};

struct node_profile {
    struct node_events *events; /* For a plan. */
    struct timed_launch **timed;
    size_t count;  /* Of the nodes that have events. */
    bool is_whole; /* They are all that can have any. */
};

/* These two surround the launch. The second is needed after a failure too. */
int node_profile_begin(struct node_profile *profile, struct node_turns *turns,
                       struct graph_copy *copy, CUstream stream, struct error *error);
void node_profile_end(struct node_profile *profile, const struct graph_copy *copy, bool has_run);

#endif
