/* The ways in which an application gets memory that a kernel can reach. */
#ifndef KTUNE_CONFORMANCE_ALLOCATORS_H
#define KTUNE_CONFORMANCE_ALLOCATORS_H

#include <cuda.h>

struct allocator {
    const char *name;
    /* Takes whole pages. */
    CUdeviceptr (*allocate)(size_t size);
};

/* Ends with an entry that has no name. */
extern const struct allocator allocators[];

#endif
