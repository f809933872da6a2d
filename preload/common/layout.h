/* Where a kernel's parameters lie in its argument buffer, as the driver reports it. */
#ifndef KTUNE_COMMON_LAYOUT_H
#define KTUNE_COMMON_LAYOUT_H

#include "policy/signature.h"
#include "preload/common/driver.h"

struct layout {
    size_t count;
    size_t bytes;
    size_t offsets[SIGNATURE_MAX_PARAMETERS];
    size_t sizes[SIGNATURE_MAX_PARAMETERS];
};

/* The handle is a CUkernel or a CUfunction, as `is_kernel` says. */
int layout_read(struct layout *layout, CUfunction handle, bool is_kernel, struct error *error);

/* Points each of the arguments at its place in a packed buffer. */
void layout_spread(const struct layout *layout, void *packed, void **arguments);

#endif
