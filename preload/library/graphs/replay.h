/* The way of a graph's launch: to the driver as it is, or as a substitute. */
#ifndef KTUNE_LIBRARY_GRAPHS_REPLAY_H
#define KTUNE_LIBRARY_GRAPHS_REPLAY_H

#include "preload/library/graphs/graph_copy.h"

struct graph_call {
    CUgraphExec handle;
    CUstream stream;
    bool per_thread;
    bool is_first; /* Of the process's launches. */
    node_router route;
};

/* Runs the graph exactly once, and gives what the application is to see. */
CUresult replay_launch(const struct graph_call *call);

/* The application's own launch. */
CUresult replay_forward(const struct graph_call *call);

#endif
