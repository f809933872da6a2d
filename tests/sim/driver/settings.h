/* The environment variables through which a test shapes the simulated machine. */
#ifndef KTUNE_SIM_SETTINGS_H
#define KTUNE_SIM_SETTINGS_H

#include <cuda.h>
#include <limits.h>
#include <stdbool.h>

struct sim_settings {
    int device_count;
    char name[256];
    size_t memory;
    size_t l2_size;
    int driver_version;
    int capability; /* 90 for 9.0 */
    int compute_mode;
    bool mps;
    bool eager_loading;
    uint64_t seed;
    uint64_t early_launch_ns;
    char launch_log[PATH_MAX]; /* Empty if there is none. */
};

/* Read once, by the first driver call. */
const struct sim_settings *sim_settings(void);

/* Counts a call, and gives the error that KTUNE_SIM_FAIL orders for it, if any. */
CUresult sim_settings_failure(const char *call);

#endif
