#include "preload/library/profile.h"

#include "preload/common/clock.h"
#include "preload/library/context.h"
#include "preload/library/journal.h"
#include "preload/library/kind.h"
#include "preload/library/report.h"
#include "preload/library/runtime.h"
#include "preload/library/stopwatch.h"

#include <signal.h>
#include <unistd.h>

/* The most that a process loses of its finished launches' times when it is killed. */
#define COLLECT_EVERY_US 5000

/* A kernel may run for ever, so the last wait ends once none has finished for this long. */
#define PATIENCE_MS 2000

/* Never freed or taken off the list, which threads walk without a lock. */
struct track {
    struct track *next;
    _Atomic(CUcontext) context; /* Null once it has ended. */
    struct stopwatch watch;
};

static _Atomic(struct track *) tracks;

/* Held to collect in a context that the thread has no call of the application's in. */
static pthread_mutex_t collecting = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_exiting;

/* A child cannot use its parent's CUDA, and has the parent's samples mapped. */
static bool is_forked;

static size_t collect(struct track *track)
{
    struct visit visit;
    if (!track->context || !context_visit(&visit, track->context))
        return 0;
    size_t remaining = stopwatch_collect(&track->watch);
    context_leave(&visit);
    return remaining;
}

static void drain(struct track *track)
{
    double progressed = clock_now_ms();
    for (size_t before = SIZE_MAX, remaining; (remaining = collect(track));) {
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
        for (struct track *track = tracks; track && !is_exiting; track = track->next)
            collect(track);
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
    for (struct track *track = tracks; track; track = track->next)
        drain(track);
    pthread_mutex_unlock(&collecting);
}

/* The child of a process that has not used a context is profiled like any other. */
static void note_fork(void)
{
    is_forked = tracks != NULL;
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
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_collecting, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}

static struct track *find_track(CUcontext context)
{
    struct track *track = tracks;
    while (track && track->context != context)
        track = track->next;
    return track;
}

static struct track *get_track(CUcontext context)
{
    registry_lock();
    struct track *track = find_track(context);
    if (!track && (track = calloc(1, sizeof *track))) {
        pthread_mutex_init(&track->watch.lock, NULL);
        track->context = context;
        track->next = tracks;
        track->watch.track = track->next ? track->next->watch.track + 1 : 0;
        tracks = track;
    }
    registry_unlock();
    return track;
}

/* Null unless the thread is now visiting its context. */
static struct track *enter_track(struct visit *visit, CUstream stream)
{
    CUcontext context = is_forked ? NULL : context_of_stream(stream);
    struct track *track = context ? get_track(context) : NULL;
    return track && context_visit(visit, context) ? track : NULL;
}

void profile_note_load(void)
{
    struct visit visit;
    struct track *track = runtime.profiling ? enter_track(&visit, NULL) : NULL;
    if (track) {
        stopwatch_prepare(&track->watch, NULL);
        context_leave(&visit);
    }
}

static CUresult time_launch(const struct call *call, struct track *track, struct visit *visit)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_collecting);
    bool is_captured = call_is_captured(call);
    stopwatch_prepare(&track->watch, is_captured ? NULL : &call->launch.stream);
    struct journal_sample *sample = journal_sample_new();
    if (sample && !(sample->kind = kind_of(call, track->context)))
        sample = NULL;
    struct span *span =
        sample && !is_captured ? stopwatch_start(&track->watch, call->launch.stream) : NULL;
    context_leave(visit);

    /* Outside the visit, so in the application's own context and capture mode. */
    CUresult result = call_forward(call);
    if (sample && result == CUDA_SUCCESS)
        sample->state = is_captured ? SAMPLE_CAPTURED : SAMPLE_UNTIMED;
    if (span && context_visit(visit, track->context)) {
        stopwatch_stop(&track->watch, span, result == CUDA_SUCCESS ? sample : NULL);
        context_leave(visit);
    } else {
        free(span);
    }
    return result;
}

CUresult profile_launch(struct call *call)
{
    call->launch.stream = call_stream(call);
    struct visit visit;
    struct track *track = call->kernel ? enter_track(&visit, call->launch.stream) : NULL;
    if (!track)
        return call_original(call);
    CUresult result = time_launch(call, track, &visit);
    if (runtime.reporting)
        report_launch(call, NULL, result);
    /* A launch from a later exit handler has nobody else to read its time. */
    if (is_exiting)
        finish();
    return result;
}

void profile_withhold(CUcontext context)
{
    if (!runtime.profiling || is_forked)
        return;
    pthread_mutex_lock(&collecting);
    struct track *track = find_track(context);
    if (track && !is_exiting)
        drain(track);
}

void profile_resume(CUcontext context, bool ended)
{
    if (!runtime.profiling || is_forked)
        return;
    struct track *track = ended ? find_track(context) : NULL;
    if (track) {
        track->context = NULL;
        stopwatch_clear(&track->watch);
    }
    pthread_mutex_unlock(&collecting);
}
