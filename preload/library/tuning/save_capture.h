/* KTUNE_MODE=capture: a launch goes to a file, for `ktune tune`. */
#ifndef KTUNE_LIBRARY_TUNING_SAVE_CAPTURE_H
#define KTUNE_LIBRARY_TUNING_SAVE_CAPTURE_H

#include "preload/library/tuning/undecided_launch.h"

enum save_result {
    SAVE_DONE, /* Now or earlier, or by another process. Or declined, as the cache is full. */
    SAVE_LATER,
    SAVE_FAILED,
};

enum save_result save_capture(struct undecided_launch *undecided, const struct cache_key *key,
                              struct error *error);

#endif
