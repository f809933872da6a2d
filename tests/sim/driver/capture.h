/* Stream capture. Each captured node depends on the one before it, which satisfies every dependency
 * among the captured streams. */
#ifndef KTUNE_SIM_CAPTURE_H
#define KTUNE_SIM_CAPTURE_H

#include "tests/sim/driver/graph.h"

/* Takes over the content's reference. */
CUresult sim_capture_add(CUgraph graph, CUgraphNodeType type,
                         const struct sim_node_content *content);
/* Never repeats, unlike the handle; 0 for NULL. */
uint64_t sim_capture_id(CUgraph graph);
CUresult sim_capture_join(CUstream stream, uint64_t id);
void sim_capture_abandon(CUstream stream);

/* Each of these refuses a call that some capture forbids, and ruins that capture. */
CUresult sim_capture_check_unsafe_call(void);
CUresult sim_capture_check_context(CUcontext context);
CUresult sim_capture_check_stream(CUstream stream);
CUresult sim_capture_check_legacy(CUstream stream);

#endif
