#include "preload/library/core/launch_timer.h"

#include "policy/base/clock.h"

static bool has_event(CUevent *event)
{
    return *event || driver.event_create(event, CU_EVENT_DEFAULT) == CUDA_SUCCESS;
}

bool launch_timer_start(struct launch_timer *timer, CUstream stream)
{
    bool is_started = has_event(&timer->start) && has_event(&timer->end) &&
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
