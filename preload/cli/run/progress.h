/* What `ktune run` shows on a terminal: lines while a tuning lasts, and a summary at the end. */
#ifndef KTUNE_CLI_RUN_PROGRESS_H
#define KTUNE_CLI_RUN_PROGRESS_H

#include "preload/common/record.h"

#include <stdbool.h>
#include <stdio.h>

/* Starts as zeros, but for the journal's events. */
struct progress {
    FILE *events;
    json_object *tunings;   /* The events that began those that are under way. */
    json_object *decisions; /* Their events. */
    bool saw_driver;
};

/* Takes a struct progress. */
void progress_update(void *argument);

/* Prints the summary, and releases all. */
void progress_finish(struct progress *progress, bool started);

#endif
