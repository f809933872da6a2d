/* Memory of the worker's own at the application's addresses. It lasts as long as the process. */
#ifndef KTUNE_TUNER_WORKER_ADDRESSES_H
#define KTUNE_TUNER_WORKER_ADDRESSES_H

#include "preload/common/capture.h"
#include "preload/tuner/protocol.h"

struct range {
    uint64_t start;
    uint64_t end;
};

struct ranges {
    struct range *items; /* In the order of addresses. */
    size_t count;
};

/* Keeps the driver, which is not loaded yet, away from the addresses until they are mapped. */
void addresses_hold(const struct capture *capture);

/* Maps the pages that the capture's regions touch, and gives the runs of them. */
enum status addresses_map(const struct capture *capture, CUdevice device, struct ranges *runs,
                          struct error *error);

#endif
