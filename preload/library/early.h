/* `load: early`: loading code waits for every running kernel, so it is done before the first. */
#ifndef KTUNE_LIBRARY_EARLY_H
#define KTUNE_LIBRARY_EARLY_H

#include "preload/common/driver.h"

/* Loads those rules' cached winners, the first time that a context is given. The caller is inside
 * the registry. */
void early_load(CUcontext handle);

#endif
