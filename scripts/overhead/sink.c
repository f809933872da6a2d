#include "scripts/overhead/sink.h"

#include <dlfcn.h>

static bool is_swallowing;
static PFN_cuLaunchKernel_v4000 next;
static _Thread_local unsigned last_block __attribute__((tls_model("initial-exec")));

static CUresult take(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                     CUstream stream, void **parameters, void **extra)
{
    last_block = block_x;
    return is_swallowing ? CUDA_SUCCESS
                         : next(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared,
                                stream, parameters, extra);
}

extern __typeof__(take) sink_exported __asm__("cuLaunchKernel")
    __attribute__((alias("take"), visibility("default")));

PFN_cuLaunchKernel_v4000 sink_entry(void)
{
    return take;
}

void sink_swallow(bool swallows)
{
    next = (PFN_cuLaunchKernel_v4000)dlsym(RTLD_NEXT, "cuLaunchKernel");
    is_swallowing = swallows;
}

unsigned sink_last_block(void)
{
    return last_block;
}
