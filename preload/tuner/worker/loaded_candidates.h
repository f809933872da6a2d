/* The candidates that the worker has loaded. The one that was used longest ago makes room. */
#ifndef KTUNE_TUNER_WORKER_LOADED_CANDIDATES_H
#define KTUNE_TUNER_WORKER_LOADED_CANDIDATES_H

#include "preload/tuner/worker/sandbox.h"

#define LOADED_CANDIDATES_MAX 16

struct loaded_candidates {
    struct loaded_candidate {
        int64_t number; /* 0 while the place is free. */
        uint64_t last_use;
        CUmodule module; /* Null for code of the application's. */
        struct variant_launch prepared;
    } places[LOADED_CANDIDATES_MAX];
    struct loaded_candidate reference;
    uint64_t uses;
};

/* The candidate that an order names, loaded if need be. */
enum status loaded_candidates_get(struct loaded_candidates *loaded, const struct sandbox *sandbox,
                                  const struct message *order,
                                  const struct variant_launch **prepared, struct error *error);

/* Gives the sandbox the rule's reference, from an ORDER_LOAD_REFERENCE. */
enum status loaded_candidates_add_reference(struct loaded_candidates *loaded,
                                            struct sandbox *sandbox, const struct message *order,
                                            struct error *error);
void loaded_candidates_clear(struct loaded_candidates *loaded);

#endif
