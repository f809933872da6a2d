#include "preload/library/stopwatch.h"

#include "preload/common/clock.h"
#include "preload/library/journal.h"

#include <stdlib.h>
#include <utlist.h>

/* On an idle stream the first event would pass while the host is still making the launch. A kernel
 * that pauses for about this long goes ahead of it. Unlike a gate that the host opens, it ends by
 * itself, whatever the launch waits for. */
#define PAUSE_US 25
#define PAUSE_CYCLES (PAUSE_US * 2000LL)

/* A stream with this many launches ahead is busy for long enough without a pause. */
#define BUSY_DEPTH 6

#define BLANKS 15
#define IDLE_WAIT_MS 100

#define PAUSE_KERNEL "ktune_profile_pause"

static const char pause_code[] = ".version 7.0\n"
                                 ".target sm_50\n"
                                 ".address_size 64\n"
                                 ".visible .entry " PAUSE_KERNEL "(.param .s64 cycles) {\n"
                                 "    .reg .s64 wanted, first, now;\n"
                                 "    .reg .pred more;\n"
                                 "    ld.param.s64 wanted, [cycles];\n"
                                 "    mov.u64 first, %clock64;\n"
                                 "again:\n"
                                 "    mov.u64 now, %clock64;\n"
                                 "    sub.s64 now, now, first;\n"
                                 "    setp.lt.s64 more, now, wanted;\n"
                                 "    @more bra again;\n"
                                 "    ret;\n"
                                 "}\n";

struct span {
    struct span *prev, *next;
    CUevent start, end;
    CUstream stream;
    double began_ms;
    struct journal_sample *sample;
};

/* One stream's unfinished launches. They end in order, so only the first need be asked. */
struct lane {
    struct lane *next;
    uint64_t stream;
    struct span *spans;
    size_t depth;
};

/* Each thread's own stream has the same handle. */
static uint64_t identify(CUstream stream)
{
    if (stream == CU_STREAM_PER_THREAD)
        return (uint64_t)pthread_self();
    return stream == CU_STREAM_LEGACY ? 0 : (uintptr_t)stream;
}

static bool becomes_idle(CUstream stream)
{
    double started = clock_now_ms();
    CUresult result;
    while ((result = driver.stream_query(stream)) == CUDA_ERROR_NOT_READY &&
           clock_now_ms() < started + IDLE_WAIT_MS)
        clock_back_off(started);
    return result == CUDA_SUCCESS;
}

static CUfunction load_pause(void)
{
    CUmodule module;
    CUfunction function;
    return driver.module_load_data(&module, pause_code) == CUDA_SUCCESS &&
                   driver.module_get_function(&function, module, PAUSE_KERNEL) == CUDA_SUCCESS
               ? function
               : NULL;
}

void stopwatch_prepare(struct stopwatch *watch, const CUstream *stream)
{
    pthread_mutex_lock(&watch->lock);
    if (!watch->has_tried_loading && (!stream || becomes_idle(*stream)))
        watch->pause = load_pause();
    watch->has_tried_loading = true;
    pthread_mutex_unlock(&watch->lock);
}

static bool pause_stream(CUfunction pause, CUstream stream, long long cycles)
{
    return pause && driver.launch_kernel(pause, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&cycles},
                                         NULL) == CUDA_SUCCESS;
}

static void read_times(struct stopwatch *watch, struct span *span)
{
    float ms;
    float since_ms = 0;
    if (driver.event_elapsed(&ms, span->start, span->end) != CUDA_SUCCESS ||
        (watch->anchor &&
         driver.event_elapsed(&since_ms, watch->anchor, span->start) != CUDA_SUCCESS))
        return;
    CUevent former = watch->anchor;
    watch->anchor = span->start;
    span->start = former;
    watch->anchor_us += since_ms * 1e3;
    span->sample->gpu_us = watch->anchor_us;
    span->sample->us = ms * 1e3f;
    span->sample->state = SAMPLE_TIMED;
}

static size_t collect_lane(struct stopwatch *watch, struct lane *lane)
{
    for (struct span *span; (span = lane->spans); lane->depth--) {
        CUresult result = driver.event_query(span->end);
        if (result == CUDA_ERROR_NOT_READY)
            break;
        if (result == CUDA_SUCCESS)
            read_times(watch, span);
        DL_DELETE(lane->spans, span);
        LL_PREPEND(watch->spare, span);
    }
    return lane->depth;
}

size_t stopwatch_collect(struct stopwatch *watch)
{
    size_t remaining = 0;
    pthread_mutex_lock(&watch->lock);
    for (struct lane **link = &watch->lanes, *lane; (lane = *link);) {
        remaining += collect_lane(watch, lane);
        if (lane->spans) {
            link = &lane->next;
        } else {
            *link = lane->next;
            free(lane);
        }
    }
    pthread_mutex_unlock(&watch->lock);
    return remaining;
}

static struct lane *find_lane(const struct stopwatch *watch, CUstream stream)
{
    struct lane *lane;
    LL_SEARCH_SCALAR(watch->lanes, lane, stream, identify(stream));
    return lane;
}

static bool has_event(CUevent *event)
{
    return *event || driver.event_create(event, CU_EVENT_DEFAULT) == CUDA_SUCCESS;
}

static struct span *begin_span(struct stopwatch *watch, CUstream stream)
{
    pthread_mutex_lock(&watch->lock);
    struct lane *lane = find_lane(watch, stream);
    CUfunction pause = lane && collect_lane(watch, lane) >= BUSY_DEPTH ? NULL : watch->pause;
    struct span *span = watch->spare;
    if (span)
        watch->spare = span->next;
    pthread_mutex_unlock(&watch->lock);
    if (!span && !(span = calloc(1, sizeof *span)))
        return NULL;
    span->stream = stream;
    if (has_event(&span->start) && has_event(&span->end)) {
        pause_stream(pause, stream, PAUSE_CYCLES);
        span->began_ms = clock_now_ms();
        if (driver.event_record(span->start, stream) == CUDA_SUCCESS)
            return span;
    }
    stopwatch_stop(watch, span, NULL);
    return NULL;
}

static void time_blank(struct stopwatch *watch, CUstream stream)
{
    struct journal_sample *sample = journal_sample_new();
    struct span *span = sample ? begin_span(watch, stream) : NULL;
    if (span) {
        sample->kind = JOURNAL_BLANK;
        stopwatch_stop(watch, span, pause_stream(watch->pause, stream, 0) ? sample : NULL);
    }
}

struct span *stopwatch_start(struct stopwatch *watch, CUstream stream)
{
    pthread_mutex_lock(&watch->lock);
    bool calibrates = watch->pause && !watch->is_calibrated;
    watch->is_calibrated = true;
    pthread_mutex_unlock(&watch->lock);
    for (int i = 0; calibrates && i < BLANKS; i++)
        time_blank(watch, stream);
    return begin_span(watch, stream);
}

/* A host that took longer than the pause has kept the GPU waiting only if the first event is past.
 * Otherwise it was itself waiting, for room in the queue. */
static bool end_span(const struct stopwatch *watch, const struct span *span)
{
    struct journal_sample *sample = span->sample;
    if (driver.event_record(span->end, span->stream) != CUDA_SUCCESS)
        return false;
    double host_us = (clock_now_ms() - span->began_ms) * 1e3;
    if (host_us > PAUSE_US && driver.event_query(span->start) == CUDA_SUCCESS)
        sample->slack_us = (float)host_us;
    sample->host_us = span->began_ms * 1e3;
    sample->stream = identify(span->stream);
    sample->track = watch->track;
    return true;
}

static bool enqueue(struct stopwatch *watch, struct span *span)
{
    struct lane *lane = find_lane(watch, span->stream);
    if (!lane) {
        if (!(lane = calloc(1, sizeof *lane)))
            return false;
        lane->stream = identify(span->stream);
        LL_PREPEND(watch->lanes, lane);
    }
    DL_APPEND(lane->spans, span);
    lane->depth++;
    return true;
}

void stopwatch_stop(struct stopwatch *watch, struct span *span, struct journal_sample *sample)
{
    span->sample = sample;
    bool is_timed = sample && end_span(watch, span);
    pthread_mutex_lock(&watch->lock);
    if (!is_timed || !enqueue(watch, span))
        LL_PREPEND(watch->spare, span);
    pthread_mutex_unlock(&watch->lock);
}

static void free_spans(struct span *spans)
{
    for (struct span *next; spans; spans = next) {
        next = spans->next;
        free(spans);
    }
}

void stopwatch_clear(struct stopwatch *watch)
{
    pthread_mutex_lock(&watch->lock);
    for (struct lane *lane; (lane = watch->lanes);) {
        watch->lanes = lane->next;
        free_spans(lane->spans);
        free(lane);
    }
    free_spans(watch->spare);
    watch->spare = NULL;
    watch->pause = NULL;
    watch->anchor = NULL;
    pthread_mutex_unlock(&watch->lock);
}
