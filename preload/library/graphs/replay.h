/* The way of a graph's launch: to the driver as it is, or as a substitute. */
#ifndef KTUNE_LIBRARY_GRAPHS_REPLAY_H
#define KTUNE_LIBRARY_GRAPHS_REPLAY_H

#include "preload/library/core/call.h"

struct graph_call {
    CUgraphExec handle;
    CUstream stream;
    bool per_thread;
    bool is_first; /* Of the process's launches. */
    /* Takes a node the way of a launch; see core/node_call.h. */
    CUresult (*route)(struct call *call);
};

/* Runs the graph exactly once, and gives what the application is to see. */
CUresult replay_launch(const struct graph_call *call);

/* The application's own launch. */
CUresult replay_forward(const struct graph_call *call);

#endif
