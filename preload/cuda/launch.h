/* One kernel launch, whichever entry point it came through. */
#ifndef KTUNE_CUDA_LAUNCH_H
#define KTUNE_CUDA_LAUNCH_H

#include "policy/signature.h"
#include "preload/cuda/driver.h"

#include <stdatomic.h>

struct parameter_layout {
    size_t count;
    size_t bytes;
    size_t offsets[SIGNATURE_MAX_PARAMETERS];
    size_t sizes[SIGNATURE_MAX_PARAMETERS];
};

/* The handle is a CUkernel or a CUfunction, as `is_kernel` says. */
int parameter_layout_read(struct parameter_layout *layout, CUfunction handle, bool is_kernel,
                          struct error *error);

/* Points each of the arguments at its place in a packed buffer. */
void parameter_layout_spread(const struct parameter_layout *layout, void *packed, void **arguments);

#define LAUNCH_MAX_ATTRIBUTES 24

/* Older toolkits lack these names, though their programs may run on newer drivers. */
enum {
    LAUNCH_PREFERRED_CLUSTER = 11,
    LAUNCH_SHARED_CARVEOUT = 14,
    LAUNCH_NVLINK_SCHEDULING = 16,
    LAUNCH_CLUSTER_SIZE_MODE = 17,
    LAUNCH_SHARED_MEMORY_MODE = 18,
};

struct launch;

/* Takes launches in place of their stream, to make nodes of them. */
struct launch_recorder {
    /* This one's attributes include those for its cluster and for cooperation. */
    CUresult (*launch)(struct launch_recorder *recorder, const struct launch *launch);
    CUresult (*zero)(struct launch_recorder *recorder, CUdeviceptr address, size_t bytes);
    CUgraph graph;     /* Which is to own their scratch memory. */
    uint64_t graph_id; /* Unlike a handle, it never comes back. */
};

struct launch {
    CUfunction function;
    struct shape shape;
    CUstream stream; /* A thread's own stream is CU_STREAM_PER_THREAD, never 0. */
    void **arguments;
    /* Those for the cluster and for cooperation do not count: the shape has the say. */
    const CUlaunchAttribute *attributes;
    unsigned attribute_count;
    struct launch_recorder *recorder; /* Or null. */
};

static inline void launch_shape_take_attribute(struct shape *shape,
                                               const CUlaunchAttribute *attribute)
{
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
        shape->cooperative = attribute->value.cooperative;
    } else if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
        shape->cluster[0] = attribute->value.clusterDim.x;
        shape->cluster[1] = attribute->value.clusterDim.y;
        shape->cluster[2] = attribute->value.clusterDim.z;
    }
}

/* What a launch's attributes may not pass on. */
enum launch_drop {
    LAUNCH_DROP_EARLY_START = 1,
    LAUNCH_DROP_PREFERRED_CLUSTER = 2,
};

/* A kernel that has started early holds multiprocessors until the previous one ends. If that has
 * let it start and then waits for a kernel on another stream, the program could hang. So no launch
 * overlaps once the application has done both of these. */
enum launch_hazard {
    LAUNCH_HAZARD_EARLY_STARTS = 1, /* Its own launches have had programmatic attributes. */
    LAUNCH_HAZARD_STREAMS = 2,      /* It has used several. */
    LAUNCH_HAZARD_ALL = 3,
};

extern atomic_uint launch_hazards;

static inline void launch_note_hazard(enum launch_hazard hazard)
{
    if (!(atomic_load_explicit(&launch_hazards, memory_order_relaxed) & hazard))
        launch_hazards |= hazard;
}

/* Whom launches go to. In the application, that may be a library that is preloaded after ours. */
extern const struct driver *launch_driver;

/* Into a graph. Also true where the driver will not say. */
static inline bool launch_is_captured(const struct launch *launch)
{
    CUstreamCaptureStatus status;
    return driver.stream_is_capturing(launch->stream, &status) != CUDA_SUCCESS ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* One that may change anything about the launch, for all that ktune knows; or null. */
const CUlaunchAttribute *launch_find_unknown_attribute(const struct launch *launch);

/* Refuses a launch that has such an attribute. */
CUresult launch_issue_with_attributes(const struct launch *launch, CUfunction function,
                                      const struct shape *shape, void **arguments, unsigned drop);

/* Adds the attribute that lets a kernel start early, unless the launch has something against that.
 * The function must wait for the previous kernel before it does anything else. */
CUresult launch_issue_overlapping(const struct launch *launch, CUfunction function,
                                  const struct shape *shape, void **arguments);

/* A cluster of one block is no cluster, and so works on GPUs that have none. */
static inline bool launch_has_cluster(const struct shape *shape)
{
    return (shape->cluster[0] | shape->cluster[1] | shape->cluster[2]) > 1;
}

/* Hands the driver a launch with this one's stream and attributes. `drop` is a set of enum
 * launch_drop. */
__attribute__((always_inline)) static inline CUresult
launch_issue_as(const struct launch *launch, CUfunction function, const struct shape *shape,
                void **arguments, unsigned drop)
{
    if (launch->attribute_count || launch->recorder || shape->cooperative ||
        launch_has_cluster(shape))
        return launch_issue_with_attributes(launch, function, shape, arguments, drop);
    return launch_driver->launch_kernel(function, shape->grid[0], shape->grid[1], shape->grid[2],
                                        shape->block[0], shape->block[1], shape->block[2],
                                        shape->shared, launch->stream, arguments, NULL);
}

static inline CUresult launch_issue(const struct launch *launch, unsigned drop)
{
    return launch_issue_as(launch, launch->function, &launch->shape, launch->arguments, drop);
}

#endif
