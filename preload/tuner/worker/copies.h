/* The worker's hold on the snapshot, and its room for the reference: what the original leaves.
 *
 * An original that reproduces "after" bit for bit can make it again. So the reference takes its
 * place where that can be written, and gets room of its own only if the original does not. */
#ifndef KTUNE_TUNER_WORKER_COPIES_H
#define KTUNE_TUNER_WORKER_COPIES_H

#include "preload/common/placement.h"
#include "preload/tuner/worker/segments.h"
#include "preload/tuner/worker/toolbox.h"

struct copies {
    struct pieces pieces; /* None for a capture's file. */
    CUdeviceptr snapshot;
    CUdeviceptr references; /* To be used with the offsets of "after". */
};

/* Lent pieces are mapped at the application's addresses, which are reserved. */
int copies_open(struct copies *copies, const struct job *job, struct holdings *holdings,
                struct toolbox *toolbox, struct error *error);

static inline bool copies_share_after(const struct copies *copies)
{
    return copies->references == copies->snapshot;
}

/* Gives the reference room of its own, which starts with what "after" holds. */
int copies_part(struct copies *copies, const struct capture *capture, struct holdings *holdings,
                struct toolbox *toolbox, struct error *error);

/* Where the copies of a segment are. An input's are all the same. */
uint64_t copies_before(const struct copies *copies, const struct segment *segment);
uint64_t copies_after(const struct copies *copies, const struct segment *segment);
uint64_t copies_reference(const struct copies *copies, const struct segment *segment);

#endif
