/* A launch as the application made it, so that it can be passed on unchanged. */
#ifndef KTUNE_LIBRARY_CORE_CALL_H
#define KTUNE_LIBRARY_CORE_CALL_H

#include "preload/cuda/launch.h"
#include "preload/library/core/node_call.h"

#include <stdatomic.h>

#define CALL_MAX_GRID_YZ 65535

struct kernel;

enum call_entry {
    CALL_PLAIN,
    CALL_EX,
    CALL_COOPERATIVE,
    CALL_NODE,
};

struct call {
    struct launch launch; /* Its arguments are set by call_unpack. */
    enum call_entry entry;
    bool per_thread;
    bool is_first;   /* Of the process. */
    bool is_sampled; /* It is the turn of this launch to be timed. */
    CUstream stream;
    union {
        const CUlaunchConfig *config;
        struct node_call *node;
    };
    void **parameters;
    void **extra;
    struct kernel *kernel; /* Null where it is not known. */
};

/* Null unless it is a graph's node. */
static inline struct node_call *call_node(const struct call *call)
{
    return call->entry == CALL_NODE ? call->node : NULL;
}

/* The stream, in a form that means the same to every entry point. */
static inline CUstream stream_resolve(CUstream stream, bool per_thread)
{
    return per_thread && !stream ? CU_STREAM_PER_THREAD : stream;
}

static inline CUstream call_stream(const struct call *call)
{
    return stream_resolve(call->stream, call->per_thread);
}

/* The part of call_unpack that few launches need. */
bool call_unpack_rest(struct call *call, const struct parameter_layout *layout,
                      void *spread[SIGNATURE_MAX_PARAMETERS]);

/* Sets the launch's stream and arguments, using `spread` for those given through `extra`. False for
 * a launch that only the driver can judge, or that must stay as it is. */
static inline bool call_unpack(struct call *call, const struct parameter_layout *layout,
                               void *spread[SIGNATURE_MAX_PARAMETERS])
{
    struct launch *launch = &call->launch;
    launch->stream = call_stream(call);
    launch->arguments = call->extra ? spread : call->parameters;
    /* The key need not hold the grid, so a variant could make a launch succeed that has to fail. */
    const uint32_t *grid = launch->shape.grid;
    if (grid[0] - 1 >= INT32_MAX || grid[1] - 1 >= CALL_MAX_GRID_YZ ||
        grid[2] - 1 >= CALL_MAX_GRID_YZ)
        return false;
    return (call->parameters && !call->extra && !launch->attribute_count) ||
           call_unpack_rest(call, layout, spread);
}

/* Whether the launch cannot be made to run now. That holds for a node whose graph has been
 * launched.
 */
static inline bool call_is_captured(const struct call *call)
{
    return call_node(call) ? call->node->is_launched : launch_is_captured(&call->launch);
}

/* The graph captures that are open, and one more if the driver may have unknown ways to begin one.
 */
extern atomic_uint call_possible_captures;

/* Whether work on the stream may become a graph's node. The legacy stream cannot be captured. */
static inline bool stream_may_be_captured(CUstream stream)
{
    return atomic_load_explicit(&call_possible_captures, memory_order_relaxed) && stream &&
           stream != CU_STREAM_LEGACY && launch_is_captured(&(struct launch){.stream = stream});
}

static inline bool call_may_join_graph(const struct call *call)
{
    return stream_may_be_captured(call_stream(call));
}

/* The application's own launch, through the entry point that it chose. */
CUresult call_forward(const struct call *call);

#endif
