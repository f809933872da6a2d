#include "preload/library/profile/sampler.h"

#include "policy/base/clock.h"
#include "policy/recompiled.h"
#include "preload/common/log.h"
#include "preload/library/core/launch_timer.h"
#include "preload/library/core/stream_use.h"
#include "preload/library/objects/context.h"
#include "preload/library/objects/kernel.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#define MAX_PENDING 1024

/* Samples mostly end in order. One that has not goes to the back, in case it never does. */
#define MOST_UNFINISHED_LOOKS 2

/* A GPU that keeps up with the host reaches an event within a few microseconds. */
#define LEAST_BACKLOG_MS 0.02

struct sample {
    struct sample *prev, *next;
    CUcontext context;
    uint64_t stream;
    bool is_open; /* Its launch is still being made. */
    struct launch_timer timer;
    struct kernel_time *time;
    struct time_sample meaning;
};

/* Held across driver calls that never wait. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sample *pending;
static struct sample *spare;
static size_t pending_count;

/* With `gives_up`, also for one that has not ended. */
static bool collect(struct sample *sample, bool gives_up)
{
    if (sample->is_open)
        return false;
    double us;
    CUresult result = launch_timer_read(&sample->timer, &us);
    if (result == CUDA_ERROR_NOT_READY && !gives_up)
        return false;
    /* A slack that is longer lay before the first event. */
    if (result == CUDA_SUCCESS)
        sample->meaning.us = us - (sample->timer.slack_us < us ? sample->timer.slack_us : 0);
    kernel_time_add(sample->time, sample->meaning);
    DL_DELETE(pending, sample);
    LL_PREPEND(spare, sample);
    pending_count--;
    return true;
}

static void collect_finished(void)
{
    for (int looks = 0; pending && looks < MOST_UNFINISHED_LOOKS;) {
        struct sample *sample = pending;
        if (collect(sample, false))
            continue;
        DL_DELETE(pending, sample);
        DL_APPEND(pending, sample);
        looks++;
    }
}

static bool has_room(CUcontext context, uint64_t stream)
{
    uint64_t others[LAUNCH_TIMER_MOST_STREAMS];
    unsigned count = 0;
    unsigned most = launch_timer_most_streams();
    for (const struct sample *sample = pending; sample && count < most; sample = sample->next) {
        bool is_other = sample->context == context && sample->stream != stream;
        for (unsigned i = 0; i < count; i++)
            is_other &= others[i] != sample->stream;
        if (is_other)
            others[count++] = sample->stream;
    }
    return count < most && pending_count < MAX_PENDING;
}

static struct sample *take_sample(CUcontext context, uint64_t stream)
{
    struct sample *sample = NULL;
    pthread_mutex_lock(&lock);
    collect_finished();
    if (has_room(context, stream)) {
        LL_SEARCH_SCALAR(spare, sample, context, context);
        if (sample)
            LL_DELETE(spare, sample);
        else
            sample = calloc(1, sizeof *sample);
    }
    if (sample) {
        sample->context = context;
        sample->stream = stream;
        sample->is_open = true;
        DL_APPEND(pending, sample);
        pending_count++;
    }
    pthread_mutex_unlock(&lock);
    return sample;
}

/* One that is not kept is the caller's to free. */
static void close_sample(struct sample *sample, bool is_kept)
{
    pthread_mutex_lock(&lock);
    sample->is_open = false;
    if (!is_kept) {
        DL_DELETE(pending, sample);
        pending_count--;
    }
    pthread_mutex_unlock(&lock);
}

static void sample_free(struct sample *sample)
{
    launch_timer_clear(&sample->timer);
    free(sample);
}

/* The context is current. */
static bool can_overlap(void)
{
    CUdevice device;
    return driver.context_get_device(&device) == CUDA_SUCCESS &&
           10 * driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >=
               OVERLAP_LEAST_CC;
}

/* An idle stream may be slow to start, as on a shared GPU, so that is ruled out first. */
static bool may_be_queued(const struct kernel_time *time, struct time_sample meaning,
                          CUstream stream)
{
    return (meaning.overlap_us > 0 ||
            (meaning.is_undecided && time->may_overlap && time->is_short && can_overlap())) &&
           driver.stream_query(stream) == CUDA_ERROR_NOT_READY;
}

/* The host waits only for as long as the GPU has other work. */
static bool has_backlog(const struct launch_timer *timer)
{
    for (double end_ms = clock_now_ms() + LEAST_BACKLOG_MS;;) {
        bool is_late = clock_now_ms() >= end_ms;
        if (driver.event_query(timer->start) != CUDA_ERROR_NOT_READY)
            return false;
        if (is_late)
            return true;
    }
}

struct sample *sampler_start(const struct call *call, struct time_sample meaning)
{
    struct kernel_time *time = call->kernel->time;
    CUcontext context = call_may_join_graph(call) ? NULL : context_of_stream(call->launch.stream);
    struct context_guard guard;
    bool is_entered = context && context_enter(&guard, context);
    struct sample *sample =
        is_entered ? take_sample(context, stream_identify(call->launch.stream)) : NULL;
    if (!launch_timer_most_streams())
        log_line(log_warn_once(NULL, "few queues"),
                 "auto finds no hot kernels while CUDA_DEVICE_MAX_CONNECTIONS is below 8, since "
                 "timing them could hang the program; run once without that, or use `ktune init`");
    meaning.launches = kernel_time_take_turn(time);
    meaning.is_queued = sample && may_be_queued(time, meaning, call->launch.stream);
    if (sample && !launch_timer_start(&sample->timer, call->launch.stream)) {
        close_sample(sample, false);
        sample_free(sample);
        sample = NULL;
    }
    if (sample) {
        sample->time = time;
        sample->meaning = meaning;
    } else {
        kernel_time_add(time, meaning);
    }
    if (is_entered)
        context_leave(&guard);
    return sample;
}

void sampler_stop(struct sample *sample, const struct call *call, CUresult result)
{
    struct context_guard guard;
    if (!sample)
        return;
    bool is_entered = context_enter(&guard, sample->context);
    bool is_kept = is_entered && result == CUDA_SUCCESS &&
                   launch_timer_stop(&sample->timer, call->launch.stream);
    sample->meaning.is_queued = is_kept && sample->meaning.is_queued && has_backlog(&sample->timer);
    close_sample(sample, is_kept);
    if (!is_entered)
        sample->timer = (struct launch_timer){0};
    if (!is_kept)
        sample_free(sample);
    if (is_entered)
        context_leave(&guard);
}

static void finish_context(CUcontext context)
{
    struct context_guard guard;
    bool is_entered = context_enter(&guard, context);
    for (struct sample *sample = pending, *next; sample; sample = next) {
        next = sample->next;
        if (sample->context == context)
            collect(sample, true);
    }
    for (struct sample **link = &spare, *sample; (sample = *link);) {
        if (sample->context == context) {
            *link = sample->next;
            sample_free(sample);
        } else {
            link = &sample->next;
        }
    }
    if (is_entered)
        context_leave(&guard);
}

void sampler_finish(CUcontext context)
{
    pthread_mutex_lock(&lock);
    if (context && (pending || spare))
        finish_context(context);
    for (struct sample *sample = pending; !context && sample;) {
        bool is_open = sample->is_open;
        if (!is_open)
            finish_context(sample->context);
        sample = is_open ? sample->next : pending;
    }
    pthread_mutex_unlock(&lock);
}

/* A child cannot use its parent's GPU. */
static void forget_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
    pending = spare = NULL;
    pending_count = 0;
}

/* Not on first use, since a fork that is under way skips new handlers. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}
