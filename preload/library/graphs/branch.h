/* Chooses nodes of a graph that run one after another. An event behind a node holds one of the
 * GPU's hardware queues until the node has ended, and a kernel that waits for another branch would
 * hang if all were held. The events of such nodes hold only one. */
#ifndef KTUNE_LIBRARY_GRAPHS_BRANCH_H
#define KTUNE_LIBRARY_GRAPHS_BRANCH_H

#include "preload/library/graphs/graph_copy.h"

/* Offers `takes` each node that begins after all those that it has taken have ended. Gives how many
 * it has taken. */
size_t branch_choose(const struct graph_copy *copy, bool (*takes)(void *argument, size_t index),
                     void *argument);

#endif
