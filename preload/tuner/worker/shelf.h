/* The candidates that the worker has loaded. The one that was used longest ago makes room. */
#ifndef KTUNE_TUNER_WORKER_SHELF_H
#define KTUNE_TUNER_WORKER_SHELF_H

#include "preload/tuner/worker/bench.h"

#define SHELF_PLACES 16

struct shelf {
    struct place {
        int64_t entrant; /* 0 while the place is free. */
        uint64_t last_use;
        CUmodule module; /* Null for code of the application's. */
        struct binding binding;
    } places[SHELF_PLACES];
    uint64_t uses;
};

/* The candidate that an order names, loaded if need be. */
enum status shelf_get(struct shelf *shelf, const struct bench *bench, const struct message *order,
                      const struct binding **binding, struct error *error);
void shelf_clear(struct shelf *shelf);

#endif
