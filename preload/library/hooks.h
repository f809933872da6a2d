/* The entry points that stand in for the driver's, and where each one passes its call on to. */
#ifndef KTUNE_LIBRARY_HOOKS_H
#define KTUNE_LIBRARY_HOOKS_H

#include "preload/common/driver.h"

#include <stdatomic.h>

/* hook_launch_kernel is exported as cuLaunchKernel. cuda.h's macros cannot rename it. */
#define HOOKS_DECLARE(member, symbol, type, required)                                              \
    __attribute__((visibility("default"))) extern __typeof__(*(type)0) hook_##member __asm__(      \
        symbol);
DRIVER_HOOKED(HOOKS_DECLARE)
#undef HOOKS_DECLARE

/* The driver's functions, or those of a library that is preloaded after this one. */
extern struct driver hooks_next;
extern atomic_bool hooks_found_driver;

bool hooks_find_driver(void);

/* Whether the application has loaded a driver. From then on `driver` and `hooks_next` are set. */
static inline bool hooks_ready(void)
{
    return atomic_load_explicit(&hooks_found_driver, memory_order_acquire) || hooks_find_driver();
}

#define HOOKS_FORWARD(member, ...)                                                                 \
    (!hooks_ready()      ? CUDA_ERROR_NOT_INITIALIZED                                              \
     : hooks_next.member ? hooks_next.member(__VA_ARGS__)                                          \
                         : CUDA_ERROR_NOT_SUPPORTED)

/* The hook that is exported under this name, or null. */
void *hooks_named(const char *symbol);

/* Whether the driver, which is loaded, has the function that this hook stands in for. */
bool hooks_is_backed(const void *hook);

/* What the code at `caller` gets in place of a function that it has looked up in the driver. */
void *hooks_substitute(void *function, const void *caller);

/* The driver's file, without links. */
const char *hooks_driver_path(void);

#endif
