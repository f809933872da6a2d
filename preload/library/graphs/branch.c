#include "preload/library/graphs/branch.h"

#include <stdlib.h>

struct branch {
    const struct graph_copy *copy;
    bool (*takes)(void *argument, size_t index);
    void *argument;
    size_t length;
    size_t *reached; /* For each node, how many taken ones are known to have ended with it. */
};

/* A graph's nodes stand together in the list. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the application's child graphs.
static void walk(struct branch *branch, size_t first, size_t parent)
{
    const struct graph_copy *copy = branch->copy;
    size_t begins = branch->length;
    for (size_t i = first; i < copy->count && copy->nodes[i].parent == parent; i++) {
        const struct node *node = &copy->nodes[i];
        bool follows = branch->length == begins;
        for (size_t j = 0; j < node->dependency_count; j++)
            follows |= branch->reached[node->dependencies[j]] == branch->length;
        if (!follows)
            continue;
        if (node->type == CU_GRAPH_NODE_TYPE_GRAPH)
            walk(branch, node->first_child, i);
        else
            branch->length += branch->takes(branch->argument, i);
        branch->reached[i] = branch->length;
    }
}

size_t branch_choose(const struct graph_copy *copy, bool (*takes)(void *argument, size_t index),
                     void *argument)
{
    struct branch branch = {copy, takes, argument, .reached = calloc(copy->count, sizeof(size_t))};
    if (branch.reached)
        walk(&branch, 0, NODE_NONE);
    free(branch.reached);
    return branch.length;
}
