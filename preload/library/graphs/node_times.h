/* The GPU time of a graph's kernels, for objects/kernel_time.h. A few replays have events around
 * some nodes, and the others are counted at those times. Callers are visiting the copy's context.
 */
#ifndef KTUNE_LIBRARY_GRAPHS_NODE_TIMES_H
#define KTUNE_LIBRARY_GRAPHS_NODE_TIMES_H

#include "preload/library/graphs/substitute.h"

/* With many more, a launch call would wait for room in the GPU's queue. */
#define NODE_TIMES_MOST 64

/* Starts as zeros. */
struct node_times {
    struct timed_node {
        struct launch_timer timer;
        size_t index;
        uint64_t kernel_serial;
        double speedup;
    } * timed;
    size_t count;        /* Of those that have not been read. */
    unsigned cycle;      /* In each, every kernel is timed once with each of its grids. */
    int64_t next_replay; /* Of the next cycle. */
};

/* Null unless this replay is to be timed. The events are for a plan, and the caller frees the list.
 */
struct node_events *node_times_begin(struct node_times *times, struct graph_copy *copy,
                                     int64_t replays);

/* Reads the times that are there, and adds the replays so far to the kernels' times. With
 * `is_last`, also those of nodes that have not been timed. */
void node_times_count(struct node_times *times, struct graph_copy *copy, int64_t replays,
                      bool is_last);

/* For one node, ahead of a change to it. */
void node_times_count_node(struct node *node, int64_t replays, bool is_last);

void node_times_clear(struct node_times *times);

#endif
