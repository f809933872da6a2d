/* What this process has to do about launches. It is settled on the first use of the driver. */
#ifndef KTUNE_LIBRARY_CORE_STATE_H
#define KTUNE_LIBRARY_CORE_STATE_H

#include "policy/policy.h"
#include "preload/cuda/driver.h"

#include <stdatomic.h>

struct process_state {
    /* The reasons why every launch has to take the slow path. At zero the rest may be read. */
    atomic_int slow_path_reasons;
    bool tracking;  /* Modules and kernels are registered. */
    bool reporting; /* Launches are traced or logged. */
    bool profiling; /* Launches are timed, and rules are only looked up. */
    bool loads_early;
    bool is_automatic;           /* Some rule is, so all kernels are sampled. */
    const struct policy *policy; /* Null where no rule is of interest. */
};

extern struct process_state process_state;

/* The hash of a rule's sources, taken once. False if its decisions cannot be cached. The caller
 * does not hold the object lock. */
bool state_sources(const struct rule *rule, uint64_t *hash);

/* What is left of KTUNE_BUDGET_S. */
double state_budget_ms(void);
void state_spend(double ms);
double state_waited_ms(void);

#endif
