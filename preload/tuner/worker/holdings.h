/* The GPU memory and the addresses that a worker has taken for one job. */
#ifndef KTUNE_TUNER_WORKER_HOLDINGS_H
#define KTUNE_TUNER_WORKER_HOLDINGS_H

#include "preload/common/mapping.h"

/* Starts with the device alone. */
struct holdings {
    CUdevice device;
    struct mapping *mappings;
    size_t count;
};

/* A new mapping for the caller to make, valid until the next. Null when out of memory. */
struct mapping *holdings_add(struct holdings *holdings, CUdeviceptr address, uint64_t size,
                             struct error *error);

/* At least that many bytes, anywhere. */
int holdings_allocate(struct holdings *holdings, uint64_t size, CUdeviceptr *address,
                      struct error *error);

/* False if the driver has kept something. */
bool holdings_release(struct holdings *holdings);

#endif
