#include "preload/library/profile/profile.h"

#include "policy/base/clock.h"
#include "preload/library/core/state.h"
#include "preload/library/core/thread.h"
#include "preload/library/events/events.h"
#include "preload/library/events/journal_writer.h"
#include "preload/library/profile/event_timer.h"
#include "preload/library/profile/launch_bytes.h"
#include "preload/library/profile/launch_group.h"

#include <stdlib.h>
#include <unistd.h>

/* The most that a process loses of its finished launches' times when it is killed. */
#define COLLECT_EVERY_US 5000

/* A kernel may run for ever, so the last wait ends once none has finished for this long. */
#define PATIENCE_MS 2000

/* Never freed or taken off the list, which threads walk without a lock. */
struct profiled_context {
    struct profiled_context *next;
    _Atomic(CUcontext) context; /* Null once it has ended. */
    struct event_timer timer;
};

static _Atomic(struct profiled_context *) contexts;

/* Held to collect in a context that the thread has no call of the application's in. */
static pthread_mutex_t collecting = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_exiting;

/* A child cannot use its parent's CUDA, and has the parent's samples mapped. */
static bool is_forked;

static size_t collect(struct profiled_context *profiled)
{
    struct context_guard guard;
    if (!profiled->context || !context_enter(&guard, profiled->context))
        return 0;
    size_t remaining = event_timer_collect(&profiled->timer);
    context_leave(&guard);
    return remaining;
}

static void drain(struct profiled_context *profiled)
{
    double progressed = clock_now_ms();
    for (size_t before = SIZE_MAX, remaining; (remaining = collect(profiled));) {
        if (remaining < before) {
            before = remaining;
            progressed = clock_now_ms();
        } else if (clock_now_ms() > progressed + PATIENCE_MS) {
            return;
        }
        clock_back_off(progressed);
    }
}

static void *keep_collecting(void *unused)
{
    while (!is_exiting) {
        usleep(COLLECT_EVERY_US);
        pthread_mutex_lock(&collecting);
        for (struct profiled_context *profiled = contexts; profiled && !is_exiting;
             profiled = profiled->next)
            collect(profiled);
        pthread_mutex_unlock(&collecting);
    }
    return unused;
}

static void finish(void)
{
    if (is_forked)
        return;
    is_exiting = true;
    pthread_mutex_lock(&collecting);
    for (struct profiled_context *profiled = contexts; profiled; profiled = profiled->next)
        drain(profiled);
    pthread_mutex_unlock(&collecting);
}

/* The child of a process that has not used a context is profiled like any other. */
static void note_fork(void)
{
    is_forked = contexts != NULL;
}

/* Not on first use, since a fork that is under way skips new handlers. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

/* By now the driver and the runtime have their exit handlers, so ours runs before them. */
static void start_collecting(void)
{
    atexit(finish);
    thread_start(keep_collecting);
}

static struct profiled_context *find_context(CUcontext context)
{
    struct profiled_context *profiled = contexts;
    while (profiled && profiled->context != context)
        profiled = profiled->next;
    return profiled;
}

static struct profiled_context *get_context(CUcontext context)
{
    object_lock();
    struct profiled_context *profiled = find_context(context);
    if (!profiled && (profiled = calloc(1, sizeof *profiled))) {
        pthread_mutex_init(&profiled->timer.lock, NULL);
        profiled->context = context;
        profiled->next = contexts;
        profiled->timer.track = profiled->next ? profiled->next->timer.track + 1 : 0;
        contexts = profiled;
    }
    object_unlock();
    return profiled;
}

/* Null unless the thread is now visiting its context. */
static struct profiled_context *enter_context(struct context_guard *guard, CUstream stream)
{
    CUcontext context = is_forked ? NULL : context_of_stream(stream);
    struct profiled_context *profiled = context ? get_context(context) : NULL;
    return profiled && context_enter(guard, context) ? profiled : NULL;
}

void profile_note_load(void)
{
    struct context_guard guard;
    struct profiled_context *profiled =
        process_state.profiling ? enter_context(&guard, NULL) : NULL;
    if (profiled) {
        event_timer_prepare(&profiled->timer, NULL);
        context_leave(&guard);
    }
}

static struct journal_sample *new_sample(const struct call *call, CUcontext context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_collecting);
    struct journal_sample *sample = journal_sample_new();
    if (!sample || !(sample->group = launch_group_of(call, context)))
        return NULL;
    sample->bytes = launch_bytes(*call, context);
    return sample;
}

struct timed_launch *profile_begin_node(const struct call *call, CUcontext context, CUevent *start,
                                        CUevent *end)
{
    struct profiled_context *profiled = is_forked ? NULL : get_context(context);
    if (!profiled)
        return NULL;
    event_timer_prepare(&profiled->timer, &call->launch.stream);
    struct journal_sample *sample = new_sample(call, context);
    return sample ? event_timer_lend(&profiled->timer, call->launch.stream, sample, start, end)
                  : NULL;
}

void profile_end_node(struct timed_launch *timed, CUcontext context, bool has_run)
{
    event_timer_take_back(&find_context(context)->timer, timed, has_run);
}

void profile_count_node(const struct call *call, CUcontext context, bool has_turns)
{
    struct context_guard guard;
    if (is_forked || !context_enter(&guard, context))
        return;
    struct journal_sample *sample = new_sample(call, context);
    if (sample)
        sample->state = has_turns ? SAMPLE_UNTIMED : SAMPLE_CAPTURED;
    context_leave(&guard);
}

static CUresult time_launch(const struct call *call, struct profiled_context *profiled,
                            struct context_guard *guard)
{
    event_timer_prepare(&profiled->timer, &call->launch.stream);
    struct journal_sample *sample = new_sample(call, profiled->context);
    struct timed_launch *timed =
        sample ? event_timer_start(&profiled->timer, call->launch.stream) : NULL;
    context_leave(guard);

    /* Outside the visit, so in the application's own context and capture mode. */
    CUresult result = call_forward(call);
    if (sample && result == CUDA_SUCCESS)
        sample->state = SAMPLE_UNTIMED;
    if (timed && context_enter(guard, profiled->context)) {
        event_timer_stop(&profiled->timer, timed, result == CUDA_SUCCESS ? sample : NULL);
        context_leave(guard);
    } else {
        free(timed);
    }
    return result;
}

CUresult profile_launch(struct call *call)
{
    call->launch.stream = call_stream(call);
    struct context_guard guard;
    struct profiled_context *profiled =
        call->kernel && !call_is_captured(call) ? enter_context(&guard, call->launch.stream) : NULL;
    if (!profiled)
        return events_launch_original(call);
    CUresult result = time_launch(call, profiled, &guard);
    if (process_state.reporting)
        events_launch(call, NULL, result);
    /* A launch from a later exit handler has nobody else to read its time. */
    if (is_exiting)
        finish();
    return result;
}

void profile_suspend(CUcontext context)
{
    if (!process_state.profiling || is_forked)
        return;
    pthread_mutex_lock(&collecting);
    struct profiled_context *profiled = find_context(context);
    if (profiled && !is_exiting)
        drain(profiled);
}

void profile_resume(CUcontext context, bool ended)
{
    if (!process_state.profiling || is_forked)
        return;
    struct profiled_context *profiled = ended ? find_context(context) : NULL;
    if (profiled) {
        profiled->context = NULL;
        event_timer_clear(&profiled->timer);
    }
    pthread_mutex_unlock(&collecting);
}
