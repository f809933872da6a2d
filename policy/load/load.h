/* Turns a list of files, and what they include, into a policy. */
#ifndef KTUNE_POLICY_LOAD_LOAD_H
#define KTUNE_POLICY_LOAD_LOAD_H

#include "policy/load/origin.h"

/* An include with `for_kernels` that was left unread. */
struct deferred {
    const struct origin *origin;
    size_t position;                      /* How many of the policy's `rules` come before it. */
    _Atomic(struct loaded_policy *) part; /* Null until it has been read. */
};

struct loaded_policy {
    struct policy policy; /* First, so that a policy leads to the rest. */
    struct arena arena;
    const char *shipped;
    struct deferred *deferred;
    size_t deferred_count;
    struct error error; /* Of a part that was refused, and so has nothing else. */
};

/* Null after an error. With `defers`, includes with `for_kernels` are left unread. */
struct loaded_policy *load_policies(const char *list, const struct policy_places *places,
                                    bool defers, struct error *error);

/* Reads one of those, as a policy of its own. It borrows from the whole. */
struct loaded_policy *load_part(const struct loaded_policy *whole, const struct deferred *deferred,
                                struct error *error);

#endif
