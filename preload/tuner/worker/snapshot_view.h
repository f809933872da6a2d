/* The worker's hold on the snapshot, and its room to keep what the original leaves.
 *
 * An original that reproduces "after" bit for bit can make it again. So the kept results take its
 * place where that can be written, and get room of their own only if the original does not. */
#ifndef KTUNE_TUNER_WORKER_SNAPSHOT_VIEW_H
#define KTUNE_TUNER_WORKER_SNAPSHOT_VIEW_H

#include "preload/tuner/worker/gpu_ops.h"
#include "preload/tuner/worker/segments.h"

struct snapshot_view {
    struct pieces pieces; /* None for a capture's file. */
    CUdeviceptr snapshot;
    CUdeviceptr kept; /* To be used with the offsets of "after". */
};

/* Pieces in place are mapped at the application's addresses, which are reserved. */
int snapshot_view_open(struct snapshot_view *view, const struct job *job,
                       struct address_space *space, struct gpu_ops *ops, struct error *error);

static inline bool snapshot_view_share_after(const struct snapshot_view *view)
{
    return view->kept == view->snapshot;
}

/* Gives the kept results room of their own, which starts with what "after" holds. */
int snapshot_view_separate(struct snapshot_view *view, const struct capture *capture,
                           struct address_space *space, struct gpu_ops *ops, struct error *error);

/* Where the copies of a segment are. An input's are all the same. */
uint64_t snapshot_view_before(const struct snapshot_view *view, const struct segment *segment);
uint64_t snapshot_view_after(const struct snapshot_view *view, const struct segment *segment);
uint64_t snapshot_view_kept(const struct snapshot_view *view, const struct segment *segment);

#endif
