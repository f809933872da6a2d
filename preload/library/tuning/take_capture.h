/* The application's own launch, between two copies of its memory. */
#ifndef KTUNE_LIBRARY_TUNING_TAKE_CAPTURE_H
#define KTUNE_LIBRARY_TUNING_TAKE_CAPTURE_H

#include "preload/library/tuning/snapshot.h"
#include "preload/library/tuning/undecided_launch.h"

enum capture_use {
    CAPTURE_FOR_SANDBOX,    /* Which needs GPU memory of its own. */
    CAPTURE_FOR_BACKGROUND, /* The same, but the snapshot's copies are only queued. */
    CAPTURE_FOR_FILE,
};

struct live_capture {
    struct capture capture;
    struct snapshot *snapshot;
    const struct blob *image;
};

/* Gives null without a failure where the driver refuses the launch. After a failure the launch may
 * not have been made. */
int live_capture_new(struct undecided_launch *undecided, enum capture_use use,
                     struct live_capture **live, struct error *error);
void live_capture_free(struct live_capture *live);

#endif
