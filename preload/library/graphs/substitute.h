/* An executable graph of ktune's own, which is launched in place of the application's. It is made
 * from the copy, with each node's winner. Callers are visiting the copy's context. */
#ifndef KTUNE_LIBRARY_GRAPHS_SUBSTITUTE_H
#define KTUNE_LIBRARY_GRAPHS_SUBSTITUTE_H

#include "preload/library/graphs/graph_copy.h"

/* What has become of one of the copy's nodes. */
struct placed_node {
    CUgraphNode handle;    /* Null where other nodes have taken its place. */
    CUgraph child;         /* Of a child graph's node. */
    struct winner *chosen; /* Or null. Once the node has changed, it may have been freed. */
    bool has_winner;       /* It may lack the one that was chosen, as without scratch memory. */
    bool overlaps;         /* ktune has made the edge into it programmatic. */
    bool is_overlapped;    /* And likewise an edge out of it. */
    CUgraphNode timers[2];
};

/* Starts as zeros. */
struct substitute {
    CUgraph graph;
    CUgraphExec handle;
    struct placed_node *nodes;
    size_t overlap_count;
};

/* Events to record before and after a node. */
struct node_events {
    CUevent start;
    CUevent end;
};

struct substitute_plan {
    unsigned long long flags;
    const struct node_events *events; /* Null, or for each node, with nulls where it has none. */
    const struct node *observed;      /* Null, or one that runs its original between these steps. */
    const struct node_call *steps;
    bool overlaps; /* Winners that wait for their predecessor start early. */
};

int substitute_fill(struct substitute *substitute, const struct graph_copy *copy,
                    const struct substitute_plan *plan, struct error *error);
void substitute_clear(struct substitute *substitute);

/* Gives a node of any executable graph the chosen winner. False if that takes more than other
 * parameters. */
bool substitute_set_winner(CUgraphExec executable, CUgraphNode handle, const struct node *node);

/* Gives a kernel node its present parameters and choice. False if that takes a new substitute. */
bool substitute_set_kernel(struct substitute *substitute, const struct graph_copy *copy,
                           size_t index);

bool substitute_set_events(struct substitute *substitute, size_t index, struct node_events events);

#endif
