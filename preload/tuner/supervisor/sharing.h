/* How a tuner in the background leaves the GPU and the cores to the application. */
#ifndef KTUNE_TUNER_SUPERVISOR_SHARING_H
#define KTUNE_TUNER_SUPERVISOR_SHARING_H

#include "preload/capture/request.h"

/* The GPU time that one job's trials may take. */
struct gpu_allowance {
    double share; /* Of the time that passes. 0 for no bound. */
    double credit_ms;
    double counted_until_ms;
    double spent_ms;
};

void gpu_allowance_begin(struct gpu_allowance *allowance, const struct request *request);
void gpu_allowance_spend(struct gpu_allowance *allowance, double ms);

/* The least time until the trials may have that much. */
double gpu_allowance_delay_ms(struct gpu_allowance *allowance, double ms);

/* Half of what an interim winner saves the application goes to the rest of the search. */
void gpu_allowance_add_gain(struct gpu_allowance *allowance, double kernel_share, double speedup);

/* Gives this process and those that it starts the lowest priority, for good. */
void sharing_yield_cores(void);

/* The processor time of the processes that this one has started and seen end. */
double sharing_compilers_ms(void);

#endif
