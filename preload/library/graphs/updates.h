/* Repeats the application's updates of an executable graph in its copy and its substitutes. Each of
 * these follows a call of the application's that has succeeded. */
#ifndef KTUNE_LIBRARY_GRAPHS_UPDATES_H
#define KTUNE_LIBRARY_GRAPHS_UPDATES_H

#include "preload/cuda/driver.h"

void updates_note_graph(CUgraphExec handle, CUgraph source);

/* The parameters are null for a kind of node that ktune does not follow. */
void updates_note_parameters(CUgraphExec handle, CUgraphNode node, CUgraphNodeParams *parameters);
void updates_note_enabled(CUgraphExec handle, CUgraphNode node, bool is_enabled);

#endif
