/* Keeps the application's memory within reach of a snapshot's copies, which may run long after they
 * were queued, and which read more than the launch does.
 *
 * What cuMemMap has mapped is mapped once more and copied from there, so the application may unmap
 * it. A free that does not wait for the GPU is put off. One that does wait comes after the copies
 * are queued. */
#ifndef KTUNE_LIBRARY_TUNING_HELD_MEMORY_H
#define KTUNE_LIBRARY_TUNING_HELD_MEMORY_H

#include "preload/capture/capture.h"

struct held_memory;

/* The context is current for these four. After a failure too, what is not null needs releasing. */
int held_memory_new(struct held_memory **held, const struct capture *capture, CUdevice device,
                    struct error *error);

/* Where a region of that capture is to be copied from. */
CUdeviceptr held_memory_source(const struct held_memory *held, size_t region);

/* No further copy will be queued. */
void held_memory_note_queued(struct held_memory *held);

/* Once the copies have ended. Sets the pointer to null, unless the driver has kept something. */
bool held_memory_release(struct held_memory **held);

enum removal_kind {
    REMOVAL_UNMAP,
    REMOVAL_FREE,
    REMOVAL_FREE_ON_STREAM,
};

/* A call by which the application gives memory up. The caller sets the first four. */
struct removal {
    enum removal_kind kind;
    CUdeviceptr address;
    size_t size; /* Of what is unmapped. */
    CUstream stream;
    int cancel_state;
    struct removal *next;
};

/* False if the free has been put off, and counts as done. Otherwise the caller passes the call on,
 * and ends the removal. */
bool held_memory_begin_removal(struct removal *removal);
void held_memory_end_removal(struct removal *removal);

#endif
