/* How fast a GPU copies its own memory, which is what a profile compares kernels with. */
#ifndef KTUNE_CLI_PROFILE_COPY_SPEED_H
#define KTUNE_CLI_PROFILE_COPY_SPEED_H

#include "preload/cli/profile/totals.h"

#define COPY_SPEED_MIB 256

/* Starts as {0}. Whoever declares one clears the failure. */
struct copy_speed {
    double bytes_per_us;  /* Read and written together. 0 where there is no figure. */
    struct error failure; /* Why, unless the profile has nothing to compare. */
};

/* Measures in a child process, on the GPU that ran the launches whose bytes are known. */
void copy_speed_measure(struct copy_speed *speed, const struct profile_totals *totals);

#endif
