/* Gives the GPU memory that ktune holds back to an application that has run out. */
#ifndef KTUNE_LIBRARY_TUNING_MAKE_ROOM_H
#define KTUNE_LIBRARY_TUNING_MAKE_ROOM_H

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

/* For an allocation that has failed. `device` is null for the current context's, and `size` is 0 if
 * it is unknown. `stop_count` is idle_tuners_stop_count from before the allocation. False if ktune
 * has held nothing since then, so that it need not be repeated. */
bool make_room(const CUdevice *device, size_t size, unsigned stop_count);

#endif
