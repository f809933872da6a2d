/* Runs an application under the profiler, for `ktune profile` and `ktune init`. */
#ifndef KTUNE_LAUNCHER_OBSERVATION_H
#define KTUNE_LAUNCHER_OBSERVATION_H

#include "preload/tuner/launcher/application.h"
#include "preload/tuner/launcher/census.h"

/* Starts as zeros, but for the first three. */
struct observation {
    const char *command;
    census_listener *listener;
    void *argument;
    struct ending ending;
    struct census census;
};

/* Fails if no launch was seen. The error is empty where the application could not be started. */
int observation_run(struct observation *observation, char **words, struct error *error);

/* Prints any error and releases all. Ends as the application did if that failed, or else gives the
 * exit status for the result. */
int observation_finish(struct observation *observation, int result, struct error *error);

#endif
