/* KTUNE_MODE=capture: a launch goes to a file, for `ktune tune`. */
#ifndef KTUNE_LIBRARY_CAPTURING_H
#define KTUNE_LIBRARY_CAPTURING_H

#include "preload/library/first_sight.h"

enum capturing_outcome {
    CAPTURING_DONE, /* Now or earlier, or by another process. */
    CAPTURING_LATER,
    CAPTURING_FAILED,
};

enum capturing_outcome capturing_run(struct sighting *sighting, const struct cache_key *key,
                                     struct error *error);

#endif
