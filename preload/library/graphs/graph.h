/* The application's executable graphs. ktune changes none that it can copy, nor the graph that it
 * came from. It keeps a copy, repeats the application's updates in that, and launches a substitute
 * where it has a reason. Whenever something fails, the application's own is still right. */
#ifndef KTUNE_LIBRARY_GRAPHS_GRAPH_H
#define KTUNE_LIBRARY_GRAPHS_GRAPH_H

#include "preload/library/graphs/comparison.h"
#include "preload/library/graphs/node_profile.h"
#include "preload/library/graphs/node_times.h"

#include <pthread.h>

/* Launches of one executable graph follow each other, whatever their streams. So must those of its
 * substitutes. */
struct last_launch {
    CUgraphExec handle; /* Null once it has been destroyed. */
    unsigned long long stream_id;
    CUevent event;
    bool is_marked; /* The event follows it. */
};

struct graph {
    CUgraphExec handle;
    CUcontext context;
    UT_hash_handle hh;
    pthread_mutex_t lock; /* Guards the rest. It is held during a launch. */
    int64_t replays;
    struct last_launch last;
    double next_look_ms; /* At all nodes, for winners that have arrived and keys that are hot. */
    bool is_look_due;
    bool is_watched; /* Some node has a winner, or wants to see the next replay. */
    unsigned long long flags;
    struct graph_copy copy; /* Without a graph, the application's is left alone. */
    unsigned allocations;   /* As from allocations_now, when the nodes' guards were checked. */
    struct substitute substitutes[FORM_COUNT];
    size_t updates;   /* Of single nodes, and of those in the child graphs among them. */
    bool was_rebuilt; /* An update has cost it a substitute. */
    enum form form;
    double compared_us; /* What the winners saved when that was chosen. */
    struct comparison *comparison;
    struct node_times times;
    struct node_turns turns;
};

/* Null for one that ktune does not follow. */
struct graph *graph_lock(CUgraphExec handle);
void graph_unlock(struct graph *graph);

/* The second is for those that the application's change has made useless. */
void graph_drop_substitutes(struct graph *graph);
void graph_discard_substitutes(struct graph *graph);

/* Clears the error. */
void graph_leave_alone(struct graph *graph, struct error *error);

/* Leaves the graph alone and gives false if its copy can no longer be used. The caller has
 * pinned the records. */
bool graph_check_copy(struct graph *graph);

/* Before the copy goes, so that the kernels' times have all replays. */
void graph_count_last_replays(struct graph *graph);

void graph_note_instantiated(CUgraphExec handle, CUgraph source, unsigned long long flags,
                             node_router route);

/* Ahead of the driver's call, since the handle may come back. */
void graph_forget(CUgraphExec handle);

/* Before a context is sure to end, or after it has. */
void graphs_forget_context(CUcontext context, bool has_ended);

/* Before a call that may end a context. Afterwards they could not be destroyed, and would keep
 * their scratch memory for ever. */
void graphs_discard_substitutes(CUcontext context);

/* Adds the last replays to the kernels' times. */
void graphs_end_process(void);

/* The application can update its graphs through a function that has no hook. */
void graphs_distrust(const char *symbol);

#endif
