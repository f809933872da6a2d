/* A profile's launches in the Trace Event format, which Perfetto opens: a row for each stream. */
#ifndef KTUNE_LAUNCHER_TIMELINE_H
#define KTUNE_LAUNCHER_TIMELINE_H

#include "preload/tuner/launcher/census.h"
#include "preload/tuner/launcher/output.h"

/* Starts as zeros, but for the planned output. */
struct timeline {
    struct output output;
    struct error error;
    bool has_failed;
    struct row *rows;
    size_t row_count;
    size_t event_count;
};

/* A census_listener that takes a struct timeline. */
void timeline_add(void *argument, const struct slice *slice);
int timeline_commit(struct timeline *timeline, struct error *error);
void timeline_clear(struct timeline *timeline);

#endif
