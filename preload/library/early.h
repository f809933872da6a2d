/* `load: early`: loading code waits for every running kernel, so it is done before the first. */
#ifndef KTUNE_LIBRARY_EARLY_H
#define KTUNE_LIBRARY_EARLY_H

#include "preload/common/driver.h"

/* Loads those rules' cached winners, the first time that a context is given. The caller is inside
 * the registry. */
void early_load(CUstream stream);

/* True if this thread has been through that for the context. Takes no lock. */
bool early_is_done(CUstream stream);

#endif
