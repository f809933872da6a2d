/* Whether kernels may be running on other streams. Loading code waits for them, and they may in
 * turn wait for the launch that the code is loaded for. */
#ifndef KTUNE_LIBRARY_ACTIVITY_H
#define KTUNE_LIBRARY_ACTIVITY_H

#include "preload/library/call.h"

#include <stdatomic.h>

#define ACTIVITY_NONE ((uintptr_t)-1)
#define ACTIVITY_SEVERAL ((uintptr_t)-2)

/* One of those, or the only stream that has had launches. */
extern atomic_uintptr_t activity_stream;

/* Each thread's own stream has the same handle. */
static inline uintptr_t activity_of(const struct call *call)
{
    return call_stream(call) == CU_STREAM_PER_THREAD ? ACTIVITY_SEVERAL : (uintptr_t)call->stream;
}

static inline void activity_note(const struct call *call)
{
    uintptr_t seen = atomic_load_explicit(&activity_stream, memory_order_relaxed);
    if (seen == ACTIVITY_SEVERAL || seen == activity_of(call))
        return;
    if (seen != ACTIVITY_NONE ||
        !atomic_compare_exchange_strong(&activity_stream, &seen, activity_of(call)))
        activity_stream = ACTIVITY_SEVERAL;
}

static inline bool activity_is_elsewhere(const struct call *call)
{
    uintptr_t seen = activity_stream;
    return seen != ACTIVITY_NONE && (seen == ACTIVITY_SEVERAL || seen != activity_of(call));
}

#endif
