/* The way of a launch: to the driver, to a winner, or to first sight. */
#ifndef KTUNE_LIBRARY_HOOKS_DISPATCH_H
#define KTUNE_LIBRARY_HOOKS_DISPATCH_H

#include "preload/library/core/call.h"
#include "preload/library/core/state.h"
#include "preload/library/core/stream_use.h"
#include "preload/library/objects/kernel_index.h"
#include "preload/library/objects/kernel_time.h"

/* The stream is as stream_resolve gives it. */
static inline bool dispatch_has_nothing_to_do(CUfunction function, CUstream stream)
{
    if (atomic_load_explicit(&process_state.slow_path_reasons, memory_order_acquire))
        return false;
    if (!process_state.tracking)
        return true;
    const struct kernel_slot *slot = kernel_index_read(function);
    if (!slot ||
        !(atomic_load_explicit(&slot->kernel, memory_order_acquire) & KERNEL_INDEX_PASSES) ||
        !stream_use_is_noted(stream))
        return false;
    struct kernel_time *time = atomic_load_explicit(&slot->time, memory_order_relaxed);
    return !time || kernel_time_count(time);
}

/* Runs the launch exactly once, and gives what the application is to see. */
CUresult dispatch(struct call *call);

/* The same for a graph. */
CUresult dispatch_graph(CUgraphExec handle, CUstream stream, bool per_thread);

/* For a graph's kernel node. The caller has pinned the records. */
CUresult dispatch_node(struct call *call);

/* Comes before other work is queued on that stream. */
void dispatch_note_work(CUstream stream);

#endif
