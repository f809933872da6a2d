/* Whether kernels may be running on other streams. Loading code waits for them, and they may in
 * turn wait for the launch that the code is loaded for. */
#ifndef KTUNE_LIBRARY_CORE_STREAM_USE_H
#define KTUNE_LIBRARY_CORE_STREAM_USE_H

#include "preload/cuda/launch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define STREAM_USE_NONE ((uintptr_t)-1)
#define STREAM_USE_SEVERAL ((uintptr_t)-2)

/* One of those, or the only stream that has had launches. */
extern atomic_uintptr_t stream_use;

/* Each thread's own stream has the same handle, so that one is never the only stream. */
static inline bool stream_use_is_noted(CUstream stream)
{
    uintptr_t seen = atomic_load_explicit(&stream_use, memory_order_relaxed);
    return seen == (uintptr_t)stream || seen == STREAM_USE_SEVERAL;
}

static inline void stream_use_note(CUstream stream)
{
    uintptr_t none = STREAM_USE_NONE;
    if (!stream_use_is_noted(stream) &&
        (stream == CU_STREAM_PER_THREAD ||
         !atomic_compare_exchange_strong(&stream_use, &none, (uintptr_t)stream))) {
        launch_note_hazard(LAUNCH_HAZARD_STREAMS);
        stream_use = STREAM_USE_SEVERAL;
    }
}

/* The same for all handles of a stream, and different for each thread's own. */
static inline uint64_t stream_identify(CUstream stream)
{
    if (stream == CU_STREAM_PER_THREAD)
        return (uint64_t)pthread_self();
    return stream == CU_STREAM_LEGACY ? 0 : (uintptr_t)stream;
}

static inline bool stream_use_is_elsewhere(CUstream stream)
{
    uintptr_t seen = stream_use;
    return seen != STREAM_USE_NONE && seen != (uintptr_t)stream;
}

#endif
