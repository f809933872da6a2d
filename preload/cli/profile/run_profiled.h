/* Runs an application under the profiler, for `ktune profile` and `ktune init`. */
#ifndef KTUNE_CLI_PROFILE_RUN_PROFILED_H
#define KTUNE_CLI_PROFILE_RUN_PROFILED_H

#include "preload/cli/application.h"
#include "preload/cli/journal_reader.h"
#include "preload/cli/profile/totals.h"

/* Starts as zeros, but for the first four. */
struct profiled_run {
    const char *command;
    launch_listener *listener;
    void *argument;
    bool wants_images; /* They can be read until the run is finished. */
    struct journal_reader journal;
    struct ending ending;
    struct profile_totals totals;
};

/* Fails if no launch was seen. The error is empty where the application could not be started. */
int run_profiled(struct profiled_run *run, char **words, struct error *error);

/* Prints any error and releases all. Ends as the application did if that failed, or else gives the
 * exit status for the result. */
int profiled_run_finish(struct profiled_run *run, int result, struct error *error);

#endif
