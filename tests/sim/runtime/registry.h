/* The images, kernels and variables that nvcc's start-up code registers. Images load on first use.
 */
#ifndef KTUNE_SIM_REGISTRY_H
#define KTUNE_SIM_REGISTRY_H

#include "tests/sim/runtime/runtime.h"

/* The kernel comes as a CUkernel, which the driver takes wherever it launches a CUfunction. */
CUresult registry_kernel(CUfunction *kernel, const void *host_function);
/* The address of `size` bytes at `offset` in the variable, in the current context. */
CUresult registry_variable(CUdeviceptr *address, const void *host_variable, size_t offset,
                           size_t size);

#endif
