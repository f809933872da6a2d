/* Memory of the worker's own at the application's addresses. */
#ifndef KTUNE_TUNER_WORKER_ADDRESSES_H
#define KTUNE_TUNER_WORKER_ADDRESSES_H

#include "preload/common/placement.h"
#include "preload/tuner/protocol.h"
#include "preload/tuner/worker/holdings.h"

struct range {
    uint64_t start;
    uint64_t end;
};

struct ranges {
    struct range *items; /* In the order of addresses. */
    size_t count;
};

/* Comes before the context, whose own memory would lie just where the application's does on a
 * system that does not randomise addresses. */
enum status addresses_reserve(const struct capture *capture, struct holdings *holdings,
                              struct error *error);

/* Gives the runs of pages that the capture's regions touch, and maps those that are not lent. */
int addresses_map(const struct capture *capture, const struct pieces *pieces,
                  struct holdings *holdings, struct ranges *runs, struct error *error);

#endif
