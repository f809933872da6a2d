/* Descriptors that a child must not keep when another thread forks during a tuning. With them it
 * would hold a key's lock or a snapshot's memory for as long as it lives, or hide the tuner's end.
 */
#ifndef KTUNE_LIBRARY_CORE_CLOSE_ON_FORK_H
#define KTUNE_LIBRARY_CORE_CLOSE_ON_FORK_H

#include "preload/cache/store.h"
#include "preload/cuda/driver.h"

/* Called well before any tuning, since a fork that is under way skips new handlers. But not before
 * the driver is in use: forks must wait here before they take any lock of the driver's. */
void close_on_fork_start(void);

/* Holds forks back while a descriptor is opened or closed. */
void close_on_fork_begin(void);

/* Each lets them go on. The descriptor may be -1. */
void close_on_fork_opened(int descriptor);
void close_on_fork_closed(int descriptor);

/* The whole of it, for a descriptor that needs only `close`. */
void close_on_fork_close(int descriptor);

/* cache_lock_open and cache_lock_close, as the library must call them. */
void close_on_fork_lock_open(struct cache_lock *key_lock, const struct cache_key *key);
void close_on_fork_lock_gpu(struct cache_lock *gpu_lock, const CUuuid *gpu);
void close_on_fork_lock_close(struct cache_lock *key_lock, bool decided);

#endif
