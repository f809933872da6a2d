/* What the library does once, on the first use of the driver. */
#ifndef KTUNE_LIBRARY_HOOKS_STARTUP_H
#define KTUNE_LIBRARY_HOOKS_STARTUP_H

#include "preload/cuda/driver.h"

#include <stdbool.h>

/* Reads the policy the first time. False without a driver, or with nothing to track. */
bool startup_ensure(void);

#endif
