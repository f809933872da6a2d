/* The way of a launch: to the driver, to a winner, or to first sight. */
#ifndef KTUNE_LIBRARY_HOOKS_DISPATCH_H
#define KTUNE_LIBRARY_HOOKS_DISPATCH_H

#include "preload/library/core/call.h"
#include "preload/library/core/state.h"
#include "preload/library/objects/kernel_index.h"

static inline bool dispatch_has_nothing_to_do(CUfunction function)
{
    if (atomic_load_explicit(&process_state.slow_path_reasons, memory_order_acquire))
        return false;
    return !process_state.tracking || kernel_index_read(function) & KERNEL_INDEX_RULELESS;
}

/* Runs the launch exactly once, and gives what the application is to see. */
CUresult dispatch(struct call *call);

#endif
