/* Gives the GPU memory that ktune holds back to an application that has run out. */
#ifndef KTUNE_LIBRARY_TUNING_MAKE_ROOM_H
#define KTUNE_LIBRARY_TUNING_MAKE_ROOM_H

#include <stdbool.h>
#include <stddef.h>

/* For an allocation of that size which has failed. `stop_count` is idle_tuners_stop_count from
 * before it. False if ktune has held nothing since then, so that it need not be repeated. */
bool make_room(size_t size, unsigned stop_count);

#endif
