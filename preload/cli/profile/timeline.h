/* A profile's launches in the Trace Event format, which Perfetto opens: a row for each stream. */
#ifndef KTUNE_CLI_PROFILE_TIMELINE_H
#define KTUNE_CLI_PROFILE_TIMELINE_H

#include "preload/cli/output_file.h"
#include "preload/cli/profile/totals.h"

/* Starts as zeros, but for the planned output. */
struct timeline {
    struct output_file output;
    struct error error;
    bool has_failed;
    struct row *rows;
    size_t row_count;
    size_t event_count;
};

/* A launch_listener that takes a struct timeline. */
void timeline_add(void *argument, const struct profiled_launch *launch);
int timeline_commit(struct timeline *timeline, struct error *error);
void timeline_clear(struct timeline *timeline);

#endif
