/* A tuner holds memory that the application may need, also while it waits for the next key. So do
 * a snapshot that was given up and winners' scratch memory. */
#ifndef KTUNE_LIBRARY_HOOKS_REPEAT_WITH_ROOM_H
#define KTUNE_LIBRARY_HOOKS_REPEAT_WITH_ROOM_H

#include "preload/library/core/real_driver.h"
#include "preload/library/hooks/startup.h"
#include "preload/library/tuning/idle_tuners.h"
#include "preload/library/tuning/make_room.h"

/* Declares `result`, and calls the driver for it. A call that runs out of memory is repeated if
 * ktune has held some. `device` and `bytes` are as for make_room. */
#define CALL_WITH_ROOM(result, device, bytes, ...)                                                 \
    unsigned stop_count = idle_tuners_stop_count;                                                  \
    CUresult result = REAL_DRIVER_CALL(__VA_ARGS__);                                               \
    if ((result) == CUDA_ERROR_OUT_OF_MEMORY && startup_ensure() &&                                \
        make_room(device, bytes, stop_count))                                                      \
    (result) = REAL_DRIVER_CALL(__VA_ARGS__)

#endif
