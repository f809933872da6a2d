#include "preload/library/core/launch_timer.h"

#include "policy/base/clock.h"

#include <pthread.h>
#include <stdlib.h>

#define DEFAULT_QUEUES 8
#define QUEUES_PER_STREAM 4L
#define MOST_QUEUES (LAUNCH_TIMER_MOST_STREAMS * QUEUES_PER_STREAM)

static unsigned most_streams;

/* Not at start-up, since a program may set the variable before it initialises CUDA. */
static void count_queues(void)
{
    const char *text = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    long queues = text && *text ? strtol(text, NULL, 10) : DEFAULT_QUEUES;
    queues = queues < MOST_QUEUES ? queues : MOST_QUEUES;
    /* With fewer, the driver was seen to put a launch behind a held queue while others were free.
     */
    most_streams = queues >= DEFAULT_QUEUES ? (unsigned)(queues / QUEUES_PER_STREAM) : 0;
}

unsigned launch_timer_most_streams(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_queues);
    return most_streams;
}

bool launch_timer_has_event(CUevent *event)
{
    return *event || driver.event_create(event, CU_EVENT_DEFAULT) == CUDA_SUCCESS;
}

bool launch_timer_start(struct launch_timer *timer, CUstream stream)
{
    bool is_started = launch_timer_has_event(&timer->start) &&
                      launch_timer_has_event(&timer->end) &&
                      driver.event_record(timer->start, stream) == CUDA_SUCCESS;
    timer->began_ms = clock_now_ms();
    return is_started;
}

bool launch_timer_stop(struct launch_timer *timer, CUstream stream)
{
    double host_us = (clock_now_ms() - timer->began_ms) * 1e3;
    if (driver.event_record(timer->end, stream) != CUDA_SUCCESS)
        return false;
    timer->slack_us = driver.event_query(timer->start) == CUDA_SUCCESS ? host_us : 0;
    return true;
}

CUresult launch_timer_read(const struct launch_timer *timer, double *us)
{
    float ms = 0;
    CUresult result = driver.event_query(timer->end);
    if (result == CUDA_SUCCESS)
        result = driver.event_elapsed(&ms, timer->start, timer->end);
    *us = ms * 1e3;
    return result;
}

void launch_timer_clear(struct launch_timer *timer)
{
    if (timer->start)
        driver.event_destroy(timer->start);
    if (timer->end)
        driver.event_destroy(timer->end);
    *timer = (struct launch_timer){0};
}
