/* The application's own launch, between two copies of its memory. */
#ifndef KTUNE_LIBRARY_RECORDING_H
#define KTUNE_LIBRARY_RECORDING_H

#include "preload/library/first_sight.h"
#include "preload/library/snapshot.h"

enum recording_use {
    RECORDING_FOR_SANDBOX, /* Which needs GPU memory of its own. */
    RECORDING_FOR_FILE,
};

struct recording {
    struct capture capture;
    struct snapshot *snapshot;
    const struct blob *image;
};

/* Gives null without a failure where the driver refuses the launch. After a failure the launch may
 * not have been made. */
int recording_new(struct sighting *sighting, enum recording_use use, struct recording **recording,
                  struct error *error);
void recording_free(struct recording *recording);

#endif
