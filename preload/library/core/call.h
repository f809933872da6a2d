/* A launch as the application made it, so that it can be passed on unchanged. */
#ifndef KTUNE_LIBRARY_CORE_CALL_H
#define KTUNE_LIBRARY_CORE_CALL_H

#include "preload/cuda/launch.h"

#include <stdatomic.h>

#define CALL_MAX_GRID_YZ 65535

struct kernel;

enum call_entry {
    CALL_PLAIN,
    CALL_EX,
    CALL_COOPERATIVE,
};

struct call {
    struct launch launch; /* Its arguments are set by call_unpack. */
    enum call_entry entry;
    bool per_thread;
    bool is_first;   /* Of the process. */
    bool is_sampled; /* It is the turn of this launch to be timed. */
    CUstream stream;
    const CUlaunchConfig *config;
    void **parameters;
    void **extra;
    struct kernel *kernel; /* Null where it is not known. */
};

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

static inline bool call_is_captured(const struct call *call)
{
    return launch_is_captured(&call->launch);
}

/* The application has begun a graph capture, or its driver may have unknown ways to do so. */
extern atomic_bool call_expects_graphs;

/* Whether the launch may become a graph's node. The legacy stream cannot be captured. */
static inline bool call_may_join_graph(const struct call *call)
{
    return call_expects_graphs && call->launch.stream && call->launch.stream != CU_STREAM_LEGACY &&
           call_is_captured(call);
}

/* The application's own launch, through the entry point that it chose. */
CUresult call_forward(const struct call *call);

#endif
