/* The functions behind the hooks, to which each one passes its call on. */
#ifndef KTUNE_LIBRARY_CORE_REAL_DRIVER_H
#define KTUNE_LIBRARY_CORE_REAL_DRIVER_H

#include "preload/cuda/driver.h"

#include <stdatomic.h>

/* The driver's functions, or those of a library that is preloaded after this one. */
extern struct driver real_driver;
extern atomic_bool real_driver_is_found;

bool real_driver_find(void);

/* Whether the application has loaded a driver. From then on `driver` and `real_driver` are set. */
static inline bool real_driver_ready(void)
{
    return atomic_load_explicit(&real_driver_is_found, memory_order_acquire) || real_driver_find();
}

#define REAL_DRIVER_CALL(member, ...)                                                              \
    (!real_driver_ready() ? CUDA_ERROR_NOT_INITIALIZED                                             \
     : real_driver.member ? real_driver.member(__VA_ARGS__)                                        \
                          : CUDA_ERROR_NOT_SUPPORTED)

/* The driver's file, without links. */
const char *real_driver_path(void);

/* The loader's own dlsym, which the library's hides. */
driver_lookup *real_dlsym(void);

#endif
