/* A graph that cannot be cloned has no substitute. So the winners that are known when it is
 * instantiated go into the application's executable graph, whose parameters no call can read. */
#ifndef KTUNE_LIBRARY_GRAPHS_KNOWN_WINNERS_H
#define KTUNE_LIBRARY_GRAPHS_KNOWN_WINNERS_H

#include "preload/library/graphs/graph_copy.h"

/* The nodes are those of the application's graph, which must still exist. */
void known_winners_place(CUgraphExec handle, struct graph_copy *copy, node_router route);

#endif
