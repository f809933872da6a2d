/* Graphs and their nodes. An executable graph is a private clone, whose nodes run one after another
 * in an order that satisfies every edge. */
#ifndef KTUNE_SIM_GRAPH_H
#define KTUNE_SIM_GRAPH_H

#include "tests/sim/driver/work.h"

#include <pthread.h>

enum {
    SIM_NODE_ATTRIBUTES = 19,
};

struct sim_edge {
    CUgraphNode from;
    CUgraphEdgeData data;
};

/* What an update may replace. */
struct sim_node_content {
    struct sim_work *work; /* Of a kernel, a copy, a fill or a host function. */
    CUDA_KERNEL_NODE_PARAMS_v2 kernel;
    CUlaunchAttributeValue attributes[SIM_NODE_ATTRIBUTES];
    CUevent event;
};

struct CUgraphNode_st {
    CUgraphNode prev, next;
    CUgraph graph;
    uint64_t id, source_id; /* The second is that of the node that it is a clone of. */
    struct sim_edge *edges;
    size_t edge_count;
    struct sim_node_content content;
    CUgraph child;
    CUgraphNodeType type;
    bool is_disabled;
    bool is_visited;
};

struct CUgraph_st {
    CUgraphNode nodes;
    struct sim_work *user_objects; /* Each is work that does nothing, and holds one. */
    uint64_t id;
    /* The stream in which its capture began; NULL once that has ended. */
    CUstream origin;
    pthread_t thread;
    CUstreamCaptureMode mode;
    bool ruined;
};

/* The live graphs, starting from NULL. */
CUgraph sim_graph_next(CUgraph graph);
bool sim_graph_exists(CUgraph graph);
bool sim_node_exists(CUgraphNode node);

/* Clones also what cuGraphClone refuses. */
CUresult sim_graph_copy(CUgraph *out, CUgraph graph);
CUresult sim_graph_share_user_objects(CUgraph graph, CUgraph source);
void sim_graph_release_user_objects(CUgraph graph);

/* The node of that graph, or of a child, that is a clone of the given one. */
CUgraphNode sim_graph_find_clone(CUgraph graph, CUgraphNode source);

/* Behind the graph's last node. */
CUresult sim_graph_append(CUgraphNode *out, CUgraph graph, CUgraphNodeType type);

/* Takes over the content's reference. */
void sim_node_replace(CUgraphNode node, const struct sim_node_content *content);

/* Either kind of node that has parameters, but no child graph. */
CUresult sim_node_fill(CUgraphNode node, const CUgraphNodeParams *parameters);
CUgraphNodeParams sim_node_describe_kernel(const CUDA_KERNEL_NODE_PARAMS_v2 *kernel);
CUgraphNodeParams sim_node_describe_fill(const CUDA_MEMSET_NODE_PARAMS *fill);

/* These are with the calls that queue the same work. The first sets the content's work and kernel
 * from its kernel and attributes. */
CUresult sim_launch_prepare_node(struct sim_node_content *content);
CUresult sim_launch_submit_node(CUgraphNode node, bool starts_early, CUstream stream);
CUresult sim_copy_prepare_node(struct sim_work **work, const CUgraphNodeParams *parameters);
struct sim_work *sim_host_call_new(CUhostFn function, void *argument);

#endif
