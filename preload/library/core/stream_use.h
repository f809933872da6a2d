/* Whether kernels may be running on other streams. Loading code waits for them, and they may in
 * turn wait for the launch that the code is loaded for. */
#ifndef KTUNE_LIBRARY_CORE_STREAM_USE_H
#define KTUNE_LIBRARY_CORE_STREAM_USE_H

#include "preload/library/core/call.h"

#include <stdatomic.h>

#define STREAM_USE_NONE ((uintptr_t)-1)
#define STREAM_USE_SEVERAL ((uintptr_t)-2)

/* One of those, or the only stream that has had launches. */
extern atomic_uintptr_t stream_use;

/* Each thread's own stream has the same handle. */
static inline uintptr_t stream_use_of(const struct call *call)
{
    return call_stream(call) == CU_STREAM_PER_THREAD ? STREAM_USE_SEVERAL : (uintptr_t)call->stream;
}

static inline void stream_use_note(const struct call *call)
{
    uintptr_t seen = atomic_load_explicit(&stream_use, memory_order_relaxed);
    if (seen == STREAM_USE_SEVERAL || seen == stream_use_of(call))
        return;
    if (seen != STREAM_USE_NONE ||
        !atomic_compare_exchange_strong(&stream_use, &seen, stream_use_of(call)))
        stream_use = STREAM_USE_SEVERAL;
}

static inline bool stream_use_is_elsewhere(const struct call *call)
{
    uintptr_t seen = stream_use;
    return seen != STREAM_USE_NONE && (seen == STREAM_USE_SEVERAL || seen != stream_use_of(call));
}

#endif
