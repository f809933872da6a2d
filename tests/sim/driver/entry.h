/* The way into the simulated driver. Every implementation in the list runs under one lock. */
#ifndef KTUNE_SIM_ENTRY_H
#define KTUNE_SIM_ENTRY_H

#include <cuda.h>
#include <pthread.h>
#include <stdbool.h>

struct CUctxCreateParams_st;

#define ENTRY(name, suffix, version, needs, function, count, types) CUresult function types;
#define STREAM_ENTRY(flavour, name, suffix, version, needs, function, count, types)                \
    CUresult function types;
#include "tests/sim/driver/entry_list.h"
#undef ENTRY
#undef STREAM_ENTRY

/* Guards all of the driver's state. It is released only to wait, and to run a stream's work. */
extern pthread_mutex_t sim_lock;

/* Whether the current call came through a _ptsz or _ptds symbol. */
bool sim_call_is_per_thread(void);

#endif
