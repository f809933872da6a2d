/* Libraries and kernels: code that each context loads when it first needs it. */
#ifndef KTUNE_SIM_LIBRARY_H
#define KTUNE_SIM_LIBRARY_H

#include <cuda.h>

/* Turns a CUfunction or a CUkernel into a loaded function of that context. May wait. */
CUresult sim_library_resolve(CUfunction *function, CUcontext context);

/* NULL for a function that is not a library's. */
CUkernel sim_library_kernel_of(CUfunction function);

#endif
