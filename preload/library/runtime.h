/* What this process has to do about launches. It is settled on the first use of the driver. */
#ifndef KTUNE_LIBRARY_RUNTIME_H
#define KTUNE_LIBRARY_RUNTIME_H

#include "policy/policy.h"

#include <stdatomic.h>

struct runtime {
    /* The reasons why every launch has to take the slow path. At zero the rest may be read. */
    atomic_int attention;
    bool tracking;  /* Modules and kernels are registered. */
    bool reporting; /* Launches are traced or logged. */
    bool profiling; /* Launches are timed, and rules are only looked up. */
    bool loads_early;
    const struct policy *policy; /* Null where no rule is of interest. */
};

extern struct runtime runtime;

/* Reads the policy the first time. False without a driver, or with nothing to track. */
bool runtime_start(void);

/* The hash of a rule's sources, taken once. False if its decisions cannot be cached. */
bool runtime_sources(const struct rule *rule, uint64_t *hash);

/* What is left of KTUNE_BUDGET_S. */
double runtime_budget_ms(void);
void runtime_spend(double ms);

#endif
