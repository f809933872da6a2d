/* The entry points that stand in for the driver's, and how a lookup by name or address finds them.
 */
#ifndef KTUNE_LIBRARY_HOOKS_TABLE_H
#define KTUNE_LIBRARY_HOOKS_TABLE_H

#include "preload/cuda/driver.h"

#include <stdbool.h>

/* hook_launch_kernel is exported as cuLaunchKernel. cuda.h's macros cannot rename it. */
#define HOOKS_DECLARE(member, symbol, type, required)                                              \
    __attribute__((visibility("default"))) extern __typeof__(*(type)0) hook_##member __asm__(      \
        symbol);
DRIVER_HOOKED(HOOKS_DECLARE)
#undef HOOKS_DECLARE

/* The hook that is exported under this name, or null. */
void *hooks_named(const char *symbol);

/* Whether the driver, which is loaded, has the function that this hook stands in for. */
bool hooks_is_backed(const void *hook);

/* What the code at `caller` gets in place of a function that it has looked up in the driver. */
void *hooks_substitute(void *function, const void *caller);

#endif
