/* The way of a launch: to the driver, to a winner, or to first sight. */
#ifndef KTUNE_LIBRARY_DISPATCH_H
#define KTUNE_LIBRARY_DISPATCH_H

#include "preload/library/call.h"
#include "preload/library/kernel.h"
#include "preload/library/kernel_index.h"
#include "preload/library/runtime.h"

static inline bool dispatch_has_nothing_to_do(CUfunction function)
{
    if (atomic_load_explicit(&runtime.attention, memory_order_acquire))
        return false;
    return !runtime.tracking || kernel_index_read(function) & KERNEL_INDEX_RULELESS;
}

/* Runs the launch exactly once, and gives what the application is to see. */
CUresult dispatch(struct call *call);

#endif
