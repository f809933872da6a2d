/* A private clone of what the application has instantiated, and a list of its nodes. Callers have
 * pinned the records. */
#ifndef KTUNE_LIBRARY_GRAPHS_GRAPH_COPY_H
#define KTUNE_LIBRARY_GRAPHS_GRAPH_COPY_H

#include "preload/library/core/call.h"
#include "preload/library/objects/winner.h"

#define NODE_NONE SIZE_MAX

/* Takes a node the way of a launch; see core/node_call.h. */
typedef CUresult (*node_router)(struct call *call);

struct node {
    CUgraphNode handle; /* The application's name for it, which may have been destroyed since. */
    CUgraphNode copy;
    CUgraphNodeType type;
    size_t parent;      /* The node whose child graph holds it, which comes earlier in the list. */
    size_t first_child; /* Where the nodes of its own child graph begin. */
    size_t *dependencies;
    size_t dependency_count;
    bool is_disabled;
    /* The rest is a kernel node's. */
    bool starts_early; /* An edge into it is programmatic. */
    bool is_fixed;     /* It runs beside a neighbour by design, so its edges must stay. */
    struct call call;  /* Its arguments belong to the copy. */
    CUfunction kernel_handle;
    uint64_t kernel_serial;
    struct launch_choice choice;
    bool is_changed;    /* Since that choice was made, which then says nothing. */
    bool is_pending;    /* As in a node_call. */
    double original_us; /* 0 until it has been timed. */
    double overlap_us;  /* Its part of what overlap has been seen to save the graph. */
    bool may_overlap;   /* It follows one kernel, on a GPU that can overlap them. */
    unsigned timed_cycle;
    int64_t counted_replays; /* Those up to here are in its kernel's time. */
};

struct node_name {
    CUgraphNode handle;
    size_t index;
};

struct graph_copy {
    CUgraph graph;
    CUcontext context; /* Of all its kernels. */
    struct node *nodes;
    size_t count;
    struct node_name *names; /* Sorted by handle. */
    uint64_t topology;       /* A hash of the nodes' types and edges. */
    unsigned kernel_removals;
    bool is_unclonable; /* Only that has failed, and the nodes are the application's. */
};

/* The copy starts as zeros. After a failure it may have nodes, but has no graph. */
int graph_copy_fill(struct graph_copy *copy, CUgraph source, struct error *error);

/* Takes all parameters from a graph that the driver has accepted as an update. */
int graph_copy_update(struct graph_copy *copy, CUgraph source, struct error *error);

/* The same for one node's child graph. */
int graph_copy_replace_child(struct graph_copy *copy, struct node *node, CUgraph source,
                             struct error *error);

/* After the node has been given other parameters. */
int graph_copy_read_kernel(struct graph_copy *copy, struct node *node, struct error *error);

/* Keeps the list, for a later update. */
void graph_copy_drop_graph(struct graph_copy *copy);
void graph_copy_clear(struct graph_copy *copy);

/* By the application's handle, or null. */
struct node *graph_copy_find(const struct graph_copy *copy, CUgraphNode handle);

/* In its child graph, at any depth. */
bool graph_copy_lies_within(const struct graph_copy *copy, size_t index, size_t ancestor);

/* False once one of its kernels has been unloaded. Its records may then be gone. */
bool graph_copy_has_kernels(struct graph_copy *copy);

static inline bool node_is_launched(const struct node *node)
{
    return node->type == CU_GRAPH_NODE_TYPE_KERNEL && !node->is_disabled;
}

/* Such nodes are taken to have the same time. */
static inline bool node_is_alike(const struct node *node, const struct node *other)
{
    return node->kernel_serial == other->kernel_serial &&
           memcmp(node->call.launch.shape.grid, other->call.launch.shape.grid,
                  sizeof node->call.launch.shape.grid) == 0;
}

/* Whether its launch meets the rules. */
bool node_is_tunable(const struct node *node);

/* The driver wants all unused bytes to be zero, which an initialiser of a union does not promise.
 */
static inline CUgraphNodeParams node_parameters(CUgraphNodeType type)
{
    CUgraphNodeParams parameters;
    memset(&parameters, 0, sizeof parameters);
    parameters.type = type;
    return parameters;
}

/* A node's edges on one side. */
struct node_edges {
    CUgraphNode *nodes;
    CUgraphEdgeData *data;
    size_t count;
};

/* `list` is the driver's function for either side. The caller clears them, also after a failure. */
CUresult node_edges_fill(struct node_edges *edges, CUgraphNode node,
                         PFN_cuGraphNodeGetDependencies_v12030 list);
void node_edges_clear(struct node_edges *edges);

#endif
