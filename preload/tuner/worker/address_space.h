/* Memory of the worker's own at the application's addresses. */
#ifndef KTUNE_TUNER_WORKER_ADDRESS_SPACE_H
#define KTUNE_TUNER_WORKER_ADDRESS_SPACE_H

#include "preload/cache/decision.h"
#include "preload/capture/snapshot_layout.h"
#include "preload/cuda/device_memory.h"

/* Starts with the device alone. */
struct address_space {
    CUdevice device;
    struct device_memory *mappings;
    size_t count;
};

/* A new mapping for the caller to make, valid until the next. Null when out of memory. */
struct device_memory *address_space_add(struct address_space *space, CUdeviceptr address,
                                        uint64_t size, struct error *error);

/* At least that many bytes, anywhere. */
int address_space_allocate(struct address_space *space, uint64_t size, CUdeviceptr *address,
                           struct error *error);

/* False if the driver has kept something. */
bool address_space_release(struct address_space *space);

/* Comes before the context, whose own memory would lie just where the application's does on a
 * system that does not randomise addresses. */
enum status address_space_reserve(const struct capture *capture, struct address_space *space,
                                  struct error *error);

/* Gives the runs of pages that the capture's regions touch, and maps those that are not in place.
 */
int address_space_map(const struct capture *capture, const struct pieces *pieces,
                      struct address_space *space, struct ranges *runs, struct error *error);

#endif
