#include "preload/library/tuning/idle_context.h"

#include "policy/base/clock.h"
#include "preload/library/core/open_captures.h"
#include "preload/library/core/state.h"
#include "preload/library/core/stream_use.h"
#include "preload/library/objects/kernel_time.h"
#include "preload/library/tuning/catch_up.h"

#include <pthread.h>

#define LEAST_WAIT_MS 0.3

/* Waits that leave the stream idle may take this long for one winner, even if its tuning has used
 * up the background's share of the GPU. */
#define LEAST_VAIN_MS 20

/* In case a launch has slipped through, and the loading waits for what this thread is to queue. */
#define PATIENCE_MS 2000

/* Its owner also has the contexts' backlogs. */
static atomic_bool is_loading;

static bool mark(struct context *context, const struct call *call)
{
    CUevent *event = &context->backlog.event;
    if (!*event && driver.event_create(event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return false;
    CUresult result = driver.context_record_event
                          ? open_captures_record_context(context->handle, *event)
                          : CUDA_ERROR_NOT_SUPPORTED;
    if (result != CUDA_ERROR_NOT_SUPPORTED)
        return result == CUDA_SUCCESS;
    /* Drivers before CUDA 12.5 tell only of a stream's work. */
    return (call->is_first || !stream_use_is_elsewhere(call->launch.stream)) &&
           driver.event_record(*event, call->launch.stream) == CUDA_SUCCESS;
}

static bool is_reached(CUevent event, double wait_ms)
{
    double started = clock_now_ms();
    CUresult result;
    while ((result = driver.event_query(event)) == CUDA_ERROR_NOT_READY &&
           clock_now_ms() < started + wait_ms)
        clock_watch(started, CATCH_UP_MS);
    return result == CUDA_SUCCESS;
}

/* False while the work that was queued at the last try has not ended, which it may never do. */
static bool has_moved(struct backlog *backlog)
{
    backlog->launches++;
    if (!is_reached(backlog->event, 0))
        return false;
    catch_up_plan(backlog, clock_now_ms() - backlog->marked_ms);
    backlog->marked_ms = 0;
    return true;
}

static bool becomes_idle(struct context *context, const struct call *call, double gain_ms)
{
    struct backlog *backlog = &context->backlog;
    if ((backlog->marked_ms > 0 && !has_moved(backlog)) || !mark(context, call))
        return false;
    double started = clock_now_ms();
    bool catches_up =
        backlog->waits_left && (backlog->vain_ms < LEAST_VAIN_MS || kernel_time_credit_ms() > 0);
    if (is_reached(backlog->event, catches_up ? backlog->wait_ms : fmax(gain_ms, LEAST_WAIT_MS))) {
        backlog->waits_left = 0;
        backlog->vain_ms = 0;
        backlog->tries = 0;
        return true;
    }
    /* A wait costs nothing only while the launch would have had to queue anyway. */
    bool was_in_vain = driver.stream_query(call->launch.stream) != CUDA_ERROR_NOT_READY;
    double vain_ms = was_in_vain ? clock_now_ms() - started : 0;
    kernel_time_spend(vain_ms, 0);
    backlog->vain_ms += vain_ms;
    backlog->waits_left = catches_up && !was_in_vain ? backlog->waits_left - 1 : 0;
    backlog->marked_ms = backlog->waits_left ? 0 : started;
    backlog->launches = 0;
    return false;
}

bool idle_context_begin(struct context *context, const struct call *call, double gain_ms)
{
    if (call_is_captured(call) || atomic_exchange(&is_loading, true))
        return false;
    process_state.slow_path_reasons++;
    /* The second look finds a launch that had passed its hook before the first. */
    if (!becomes_idle(context, call, gain_ms) || !mark(context, call) ||
        !is_reached(context->backlog.event, LEAST_WAIT_MS)) {
        idle_context_end();
        return false;
    }
    driver.event_destroy(context->backlog.event);
    context->backlog.event = NULL;
    return true;
}

void idle_context_end(void)
{
    process_state.slow_path_reasons--;
    is_loading = false;
}

void idle_context_await_loading(void)
{
    if (!is_loading)
        return;
    for (double started = clock_now_ms(); is_loading && clock_now_ms() < started + PATIENCE_MS;)
        clock_watch(started, LEAST_WAIT_MS);
}

/* The thread that was loading is not in the child, which stays on the slow path. */
static void forget_in_child(void)
{
    is_loading = false;
}

/* Not on first use, since a fork that is under way skips new handlers. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}
