/* Time for deadlines and waits. */
#ifndef KTUNE_POLICY_BASE_CLOCK_H
#define KTUNE_POLICY_BASE_CLOCK_H

#include <math.h>
#include <sched.h>
#include <time.h>

#define CLOCK_NEVER INFINITY

/* Milliseconds since an instant that all processes of the machine share. */
static inline double clock_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* The pause between two polls. It grows with the wait so far, up to 20 ms. */
static inline void clock_back_off(double started_ms)
{
    double pause_ms = fmin(0.02 + (clock_now_ms() - started_ms) / 16, 20);
    nanosleep(&(struct timespec){.tv_nsec = (long)(pause_ms * 1e6)}, NULL);
}

/* The same for a wait whose end should be noticed at once. Waking from a sleep takes a tenth of a
 * millisecond, so for the first `eager_ms` it does not sleep. */
static inline void clock_watch(double started_ms, double eager_ms)
{
    if (clock_now_ms() < started_ms + eager_ms)
        sched_yield();
    else
        clock_back_off(started_ms);
}

#endif
