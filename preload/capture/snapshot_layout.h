/* Where the copies lie in a snapshot, and the pieces in which that is allocated. The driver maps a
 * piece only whole. */
#ifndef KTUNE_CAPTURE_SNAPSHOT_LAYOUT_H
#define KTUNE_CAPTURE_SNAPSHOT_LAYOUT_H

#include "preload/capture/capture.h"
#include "preload/common/channel.h"

struct piece {
    uint64_t offset; /* Whole pages, as is the size. */
    uint64_t size;
    /* Unless it is 0, the piece is the inner pages of a large input at this address. Trials read
     * them in place, so the worker needs no copy of its own. */
    uint64_t in_place_at;
};

/* In the order of offsets, and of addresses too. */
struct pieces {
    struct piece items[CHANNEL_MAX_DESCRIPTORS];
    size_t count;
};

/* Both set the regions' offsets and the snapshot's size. */
void snapshot_layout_for_file(struct capture *capture);
void snapshot_layout_for_sandbox(struct capture *capture, uint64_t page);

/* The pieces of a snapshot that is placed for the sandbox. The last holds all of "after". */
void snapshot_layout_cut(const struct capture *capture, uint64_t page, struct pieces *pieces);

uint64_t snapshot_layout_in_place_bytes(const struct pieces *pieces);

#endif
