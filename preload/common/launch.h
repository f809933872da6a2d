/* One kernel launch, whichever entry point it came through. */
#ifndef KTUNE_COMMON_LAUNCH_H
#define KTUNE_COMMON_LAUNCH_H

#include "policy/scope.h"
#include "preload/common/driver.h"

#define LAUNCH_MAX_ATTRIBUTES 24

/* Older toolkits lack these names, though their programs may run on newer drivers. */
enum {
    LAUNCH_PREFERRED_CLUSTER = 11,
    LAUNCH_SHARED_CARVEOUT = 14,
};

struct launch {
    CUfunction function;
    struct shape shape;
    CUstream stream; /* A thread's own stream is CU_STREAM_PER_THREAD, never 0. */
    void **arguments;
    /* Those for the cluster and for cooperation do not count: the shape has the say. */
    const CUlaunchAttribute *attributes;
    unsigned attribute_count;
};

/* What a launch's attributes may not pass on. */
enum launch_drop {
    LAUNCH_DROP_EARLY_START = 1,
    LAUNCH_DROP_PREFERRED_CLUSTER = 2,
};

/* Whom launches go to. In the application, that may be a library that is preloaded after ours. */
extern const struct driver *launch_driver;

/* Hands the launch to the driver. `drop` is a set of enum launch_drop. */
CUresult launch_issue(const struct launch *launch, unsigned drop);

#endif
