/* Contexts, primary and created, and each thread's stack of them. */
#ifndef KTUNE_SIM_CONTEXT_H
#define KTUNE_SIM_CONTEXT_H

#include <cuda.h>
#include <stdbool.h>

enum {
    SIM_LIMITS = CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1,
};

struct CUctx_st {
    unsigned long long id;
    CUdevice device;
    /* A primary context keeps its handle while it is not active. */
    bool active;
    unsigned retains;
    /* Loads of code that wait for running kernels; launches wait for these in turn. */
    unsigned waiting_loads;
    size_t limits[SIM_LIMITS];
};

CUcontext sim_context_current(void);
/* Why work cannot go to this context, the device's sticky error included. */
CUresult sim_context_status(CUcontext context);

#endif
