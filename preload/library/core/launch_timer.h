/* A pair of events around one of the application's launches. Callers are visiting its context. */
#ifndef KTUNE_LIBRARY_CORE_LAUNCH_TIMER_H
#define KTUNE_LIBRARY_CORE_LAUNCH_TIMER_H

#include "preload/cuda/driver.h"

#define LAUNCH_TIMER_MOST_STREAMS 8

/* Starts as zeros, and can be used again. */
struct launch_timer {
    CUevent start;
    CUevent end;
    double began_ms;
    double slack_us; /* How long an idle stream has waited for the host between the two. */
};

/* The second event holds one of the context's hardware queues until the launch has ended. With all
 * of them held, a kernel that waits for a later one on another stream would hang. This is how many
 * streams may have such events, which leaves room for a snapshot and for the program. */
unsigned launch_timer_most_streams(void);

/* Makes an event that can be timed, unless there is one already. */
bool launch_timer_has_event(CUevent *event);

/* Both give false where the driver refuses. */
bool launch_timer_start(struct launch_timer *timer, CUstream stream);
bool launch_timer_stop(struct launch_timer *timer, CUstream stream);

/* CUDA_ERROR_NOT_READY until the launch has ended. The time includes the slack. */
CUresult launch_timer_read(const struct launch_timer *timer, double *us);
void launch_timer_clear(struct launch_timer *timer);

#endif
