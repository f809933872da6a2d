/* Where a kernel's parameters lie in its argument buffer, as the driver reports it. */
#ifndef KTUNE_CUDA_PARAMETER_LAYOUT_H
#define KTUNE_CUDA_PARAMETER_LAYOUT_H

#include "policy/signature.h"
#include "preload/cuda/driver.h"

struct parameter_layout {
    size_t count;
    size_t bytes;
    size_t offsets[SIGNATURE_MAX_PARAMETERS];
    size_t sizes[SIGNATURE_MAX_PARAMETERS];
};

/* The handle is a CUkernel or a CUfunction, as `is_kernel` says. */
int parameter_layout_read(struct parameter_layout *layout, CUfunction handle, bool is_kernel,
                          struct error *error);

/* Points each of the arguments at its place in a packed buffer. */
void parameter_layout_spread(const struct parameter_layout *layout, void *packed, void **arguments);

#endif
