/* The contexts in which a rule has met a launch, and how ktune works in one unnoticed. */
#ifndef KTUNE_LIBRARY_OBJECTS_CONTEXT_H
#define KTUNE_LIBRARY_OBJECTS_CONTEXT_H

#include "policy/scope.h"
#include "preload/cuda/driver.h"
#include "preload/library/core/object_lock.h"

#include <stdatomic.h>

/* A winner's module. It stays for the context's life: graphs may hold it, and unloading waits for
 * every running kernel. */
struct loaded_code {
    struct loaded_code *next;
    uint64_t image;
    CUmodule module;
};

/* How fast the context gets through its queued work; see tuning/idle_context.h. */
struct backlog {
    CUevent event;
    double marked_ms;  /* 0, or when the event was recorded behind work that is still watched. */
    unsigned launches; /* That have wanted to load code since then. */
    unsigned tries;    /* To catch up, since the context was last idle. */
    unsigned waits_left;
    double wait_ms;
    double vain_ms; /* Waited with an idle stream since code was last loaded. */
};

struct context {
    struct retired retired;
    struct context *next;
    CUcontext handle;
    CUdevice device;
    CUuuid uuid;
    struct device_limits limits;
    char *description;  /* For the cache's key. */
    atomic_bool tuning; /* Two tunings at once would spoil each other's times. */
    atomic_bool early_begun;
    atomic_bool early_ended;
    _Atomic(struct loaded_code *) code;
    struct backlog backlog;
    /* Pinned memory in which pointer tables are read. It goes with the context, since freeing it
     * would wait for every running kernel. Null while a thread has it. */
    _Atomic(uint64_t *) table_buffer;
};

/* The context that a launch on this stream runs in, or null. */
CUcontext context_of_stream(CUstream stream);

/* The caller has pinned the records. Null if the driver does not describe the context. */
struct context *context_get(CUcontext handle);

/* The caller holds the object lock. */
void context_forget(CUcontext handle);

/* How often that has been called. */
extern atomic_uint context_endings;

/* During a visit the context is current, the thread cannot be cancelled, its calls cannot ruin a
 * graph capture, and the records are pinned. errno is put back at the end. */
struct context_guard {
    CUstreamCaptureMode capture_mode;
    int cancel_state;
    int saved_errno;
    bool pushed;
};

bool context_enter(struct context_guard *guard, CUcontext handle);
void context_leave(struct context_guard *guard);

#endif
