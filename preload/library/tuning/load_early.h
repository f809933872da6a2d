/* `load: early`: loading code waits for every running kernel, so it is done before the first. */
#ifndef KTUNE_LIBRARY_TUNING_LOAD_EARLY_H
#define KTUNE_LIBRARY_TUNING_LOAD_EARLY_H

#include "preload/cuda/driver.h"

#include <stdbool.h>

/* Loads those rules' cached winners, the first time that a context is given. The caller has pinned
 * the records. */
void load_early_run(CUstream stream);

/* True if this thread has been through that for the context. Takes no lock. */
bool load_early_is_done(CUstream stream);

#endif
