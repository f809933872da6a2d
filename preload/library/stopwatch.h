/* Times a context's launches with pairs of events, and never makes a launch wait for a result.
 * Callers are visiting the context, unless a function says otherwise. */
#ifndef KTUNE_LIBRARY_STOPWATCH_H
#define KTUNE_LIBRARY_STOPWATCH_H

#include "preload/common/driver.h"
#include "preload/common/journal_format.h"

#include <pthread.h>

struct span;

/* Starts as zeros, but for the lock and the track. */
struct stopwatch {
    pthread_mutex_t lock; /* Guards the rest. Never held across a launch of the application's. */
    uint32_t track;
    bool has_tried_loading;
    bool is_calibrated;
    CUfunction pause;
    struct lane *lanes;
    struct span *spare;
    /* The latest start that has been read. A float would be too coarse for times since the first.
     */
    CUevent anchor;
    double anchor_us;
};

/* Loads the stopwatch's own kernel. That waits for the context's work, so it is done once, at a
 * moment when the application waits too: after it has loaded code, or before its first launch.
 * The stream, if given, is that launch's; the kernel is done without if it stays busy. */
void stopwatch_prepare(struct stopwatch *watch, const CUstream *stream);

/* To be called right before a launch on the stream. Null if it cannot be timed. */
struct span *stopwatch_start(struct stopwatch *watch, CUstream stream);

/* Right after it. The sample is null for a launch that failed. */
void stopwatch_stop(struct stopwatch *watch, struct span *span, struct journal_sample *sample);

/* Fills in the samples of finished launches, and gives how many launches remain. */
size_t stopwatch_collect(struct stopwatch *watch);

/* For a context that has ended, and taken the events with it. */
void stopwatch_clear(struct stopwatch *watch);

#endif
