/* Decides which waiting threads of a kernel may go on. Threads that have ended are not waited for.
 */
#ifndef KTUNE_SIM_BARRIER_H
#define KTUNE_SIM_BARRIER_H

#include "tests/sim/shim/sim_abi.h"

#include <stdbool.h>
#include <stddef.h>

/* Takes whole blocks, all of whose threads have had their turn. False if no thread can run. */
bool sim_barrier_release(struct sim_thread *threads, size_t block_count, size_t block_threads,
                         bool cooperative);

#endif
