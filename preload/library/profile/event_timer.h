/* Times a context's launches with pairs of events, and never makes a launch wait for a result.
 * Callers are visiting the context, unless a function says otherwise. */
#ifndef KTUNE_LIBRARY_PROFILE_EVENT_TIMER_H
#define KTUNE_LIBRARY_PROFILE_EVENT_TIMER_H

#include "preload/common/journal_format.h"
#include "preload/cuda/driver.h"

#include <pthread.h>

struct timed_launch;

/* Starts as zeros, but for the lock and the track. */
struct event_timer {
    pthread_mutex_t lock; /* Guards the rest. Never held across a launch of the application's. */
    uint32_t track;
    bool has_tried_loading;
    bool is_calibrated;
    CUfunction pause;
    struct stream_queue *queues;
    struct timed_launch *spare;
    /* The latest start that has been read. A float would be too coarse for times since the first.
     */
    CUevent anchor;
    double anchor_us;
};

/* Loads the timer's own kernel. That waits for the context's work, so it is done once, at a
 * moment when the application waits too: after it has loaded code, or before its first launch.
 * The stream, if given, is that launch's; the kernel is done without if it stays busy. */
void event_timer_prepare(struct event_timer *timer, const CUstream *stream);

/* To be called right before a launch on the stream. Null if it cannot be timed. */
struct timed_launch *event_timer_start(struct event_timer *timer, CUstream stream);

/* Right after it. The sample is null for a launch that failed. */
void event_timer_stop(struct event_timer *timer, struct timed_launch *timed,
                      struct journal_sample *sample);

/* The same two for a graph's node, whose graph is to record the events. */
struct timed_launch *event_timer_lend(struct event_timer *timer, CUstream stream,
                                      struct journal_sample *sample, CUevent *start, CUevent *end);
void event_timer_take_back(struct event_timer *timer, struct timed_launch *timed, bool has_run);

/* Fills in the samples of finished launches, and gives how many launches remain. */
size_t event_timer_collect(struct event_timer *timer);

/* For a context that has ended, and taken the events with it. */
void event_timer_clear(struct event_timer *timer);

#endif
