/* A library between ktune and the driver, which can swallow launches. */
#ifndef KTUNE_OVERHEAD_SINK_H
#define KTUNE_OVERHEAD_SINK_H

#include <cudaTypedefs.h>
#include <stdbool.h>

#pragma GCC visibility push(default)

/* Its cuLaunchKernel, which a launch reaches through this without passing ktune. */
PFN_cuLaunchKernel_v4000 sink_entry(void);

/* Only while no other thread launches. */
void sink_swallow(bool swallows);

/* The block.x of this thread's last launch, as it arrived. */
unsigned sink_last_block(void);

#pragma GCC visibility pop

#endif
