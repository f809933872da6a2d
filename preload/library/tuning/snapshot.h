/* The two copies of a launch's memory, made on the launch's own stream. */
#ifndef KTUNE_LIBRARY_TUNING_SNAPSHOT_H
#define KTUNE_LIBRARY_TUNING_SNAPSHOT_H

#include "preload/capture/snapshot_layout.h"
#include "preload/cuda/device_memory.h"
#include "preload/library/core/node_call.h"
#include "preload/library/objects/context.h"
#include "preload/library/tuning/held_memory.h"

enum snapshot_event {
    SNAPSHOT_LAUNCH_BEGINS,
    SNAPSHOT_LAUNCH_ENDS,
    SNAPSHOT_COPIES_END,
    SNAPSHOT_EVENTS,
};

struct snapshot {
    struct device_memory whole; /* The addresses, in which the pieces lie. */
    struct device_memory pieces[CHANNEL_MAX_DESCRIPTORS];
    size_t piece_count;
    struct held_memory *held; /* Until the copies have ended. */
    CUcontext context;
    CUstream stream;
    CUevent events[SNAPSHOT_EVENTS];
    bool copying; /* Copies are queued that no event follows yet. */
    struct snapshot *next;
};

/* These five are called during one visit to the context, inside the application's launch call. */
struct snapshot *snapshot_new(const struct context *context, const struct pieces *pieces,
                              CUstream stream, struct error *error);
int snapshot_before(struct snapshot *snapshot, const struct capture *capture, struct error *error);
int snapshot_after(struct snapshot *snapshot, const struct capture *capture, struct error *error);
int snapshot_wait(struct snapshot *snapshot, double deadline, double *launch_us,
                  struct error *error);

/* In place of snapshot_before and _after, these two surround the launch of a node's graph. */
int snapshot_add_to_node(struct snapshot *snapshot, const struct capture *capture,
                         struct node_call *node, struct error *error);
int snapshot_note_replay(struct snapshot *snapshot, const struct node_call *node,
                         struct error *error);

/* Copies the regions to their `before` in pinned memory once the stream has done its work, and
 * waits for that. None of them is writable. */
int snapshot_read(const struct context *context, const struct capture *capture, void *pinned,
                  CUstream stream, double deadline, struct error *error);

/* Whether snapshot_wait would not have to wait. Both may also be called during a later visit. */
bool snapshot_is_copied(const struct snapshot *snapshot);

/* While its copies may still run, or the driver does not take it back, a snapshot stays pending,
 * and snapshot_reap frees it later. */
void snapshot_free(struct snapshot *snapshot);
void snapshot_reap(void);

/* Reaps until none is pending, or until the deadline. */
void snapshot_reap_all(double deadline);

/* Keeps a context's pending snapshots out of reach during a call that may end the context. */
struct snapshot *snapshot_suspend(CUcontext context);
void snapshot_resume(struct snapshot *suspended, bool context_ended);

#endif
