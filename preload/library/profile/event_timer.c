#include "preload/library/profile/event_timer.h"

#include "policy/base/clock.h"
#include "preload/library/core/launch_timer.h"
#include "preload/library/core/stream_use.h"
#include "preload/library/events/journal_writer.h"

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

struct timed_launch {
    struct timed_launch *prev, *next;
    CUevent start, end;
    CUstream stream;
    double began_ms;
    struct journal_sample *sample;
};

/* One stream's unfinished launches. They end in order, so only the first need be asked. */
struct stream_queue {
    struct stream_queue *next;
    uint64_t stream;
    struct timed_launch *launches;
    size_t depth;
};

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

void event_timer_prepare(struct event_timer *timer, const CUstream *stream)
{
    pthread_mutex_lock(&timer->lock);
    if (!timer->has_tried_loading && (!stream || becomes_idle(*stream)))
        timer->pause = load_pause();
    timer->has_tried_loading = true;
    pthread_mutex_unlock(&timer->lock);
}

static bool pause_stream(CUfunction pause, CUstream stream, long long cycles)
{
    return pause && driver.launch_kernel(pause, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&cycles},
                                         NULL) == CUDA_SUCCESS;
}

static void read_times(struct event_timer *timer, struct timed_launch *timed)
{
    float ms;
    float since_ms = 0;
    if (driver.event_elapsed(&ms, timed->start, timed->end) != CUDA_SUCCESS ||
        (timer->anchor &&
         driver.event_elapsed(&since_ms, timer->anchor, timed->start) != CUDA_SUCCESS))
        return;
    CUevent former = timer->anchor;
    timer->anchor = timed->start;
    timed->start = former;
    timer->anchor_us += since_ms * 1e3;
    timed->sample->gpu_us = timer->anchor_us;
    timed->sample->us = ms * 1e3f;
    timed->sample->state = SAMPLE_TIMED;
}

static size_t collect_queue(struct event_timer *timer, struct stream_queue *queue)
{
    for (struct timed_launch *timed; (timed = queue->launches); queue->depth--) {
        CUresult result = driver.event_query(timed->end);
        if (result == CUDA_ERROR_NOT_READY)
            break;
        if (result == CUDA_SUCCESS)
            read_times(timer, timed);
        DL_DELETE(queue->launches, timed);
        LL_PREPEND(timer->spare, timed);
    }
    return queue->depth;
}

size_t event_timer_collect(struct event_timer *timer)
{
    size_t remaining = 0;
    pthread_mutex_lock(&timer->lock);
    for (struct stream_queue **link = &timer->queues, *queue; (queue = *link);) {
        remaining += collect_queue(timer, queue);
        if (queue->launches) {
            link = &queue->next;
        } else {
            *link = queue->next;
            free(queue);
        }
    }
    pthread_mutex_unlock(&timer->lock);
    return remaining;
}

static struct stream_queue *find_queue(const struct event_timer *timer, CUstream stream)
{
    struct stream_queue *queue;
    LL_SEARCH_SCALAR(timer->queues, queue, stream, stream_identify(stream));
    return queue;
}

static struct timed_launch *take_spare(struct event_timer *timer, CUstream stream)
{
    pthread_mutex_lock(&timer->lock);
    struct timed_launch *timed = timer->spare;
    if (timed)
        timer->spare = timed->next;
    pthread_mutex_unlock(&timer->lock);
    if (!timed && !(timed = calloc(1, sizeof *timed)))
        return NULL;
    timed->stream = stream;
    if (launch_timer_has_event(&timed->start) && launch_timer_has_event(&timed->end))
        return timed;
    event_timer_stop(timer, timed, NULL);
    return NULL;
}

static struct timed_launch *begin_timing(struct event_timer *timer, CUstream stream)
{
    pthread_mutex_lock(&timer->lock);
    struct stream_queue *queue = find_queue(timer, stream);
    CUfunction pause = queue && collect_queue(timer, queue) >= BUSY_DEPTH ? NULL : timer->pause;
    pthread_mutex_unlock(&timer->lock);
    struct timed_launch *timed = take_spare(timer, stream);
    if (!timed)
        return NULL;
    pause_stream(pause, stream, PAUSE_CYCLES);
    timed->began_ms = clock_now_ms();
    if (driver.event_record(timed->start, stream) == CUDA_SUCCESS)
        return timed;
    event_timer_stop(timer, timed, NULL);
    return NULL;
}

static void time_blank(struct event_timer *timer, CUstream stream)
{
    struct journal_sample *sample = journal_sample_new();
    struct timed_launch *timed = sample ? begin_timing(timer, stream) : NULL;
    if (timed) {
        sample->group = JOURNAL_BLANK;
        event_timer_stop(timer, timed, pause_stream(timer->pause, stream, 0) ? sample : NULL);
    }
}

static void calibrate(struct event_timer *timer, CUstream stream)
{
    pthread_mutex_lock(&timer->lock);
    bool calibrates = timer->pause && !timer->is_calibrated;
    timer->is_calibrated = true;
    pthread_mutex_unlock(&timer->lock);
    for (int i = 0; calibrates && i < BLANKS; i++)
        time_blank(timer, stream);
}

struct timed_launch *event_timer_start(struct event_timer *timer, CUstream stream)
{
    calibrate(timer, stream);
    return begin_timing(timer, stream);
}

static void note_place(const struct event_timer *timer, const struct timed_launch *timed)
{
    timed->sample->host_us = timed->began_ms * 1e3;
    timed->sample->stream = stream_identify(timed->stream);
    timed->sample->track = timer->track;
}

/* A host that took longer than the pause has kept the GPU waiting only if the first event is past.
 * Otherwise it was itself waiting, for room in the queue. */
static bool end_timing(const struct event_timer *timer, const struct timed_launch *timed)
{
    struct journal_sample *sample = timed->sample;
    if (driver.event_record(timed->end, timed->stream) != CUDA_SUCCESS)
        return false;
    double host_us = (clock_now_ms() - timed->began_ms) * 1e3;
    if (host_us > PAUSE_US && driver.event_query(timed->start) == CUDA_SUCCESS)
        sample->slack_us = (float)host_us;
    note_place(timer, timed);
    return true;
}

static bool enqueue(struct event_timer *timer, struct timed_launch *timed)
{
    struct stream_queue *queue = find_queue(timer, timed->stream);
    if (!queue) {
        if (!(queue = calloc(1, sizeof *queue)))
            return false;
        queue->stream = stream_identify(timed->stream);
        LL_PREPEND(timer->queues, queue);
    }
    DL_APPEND(queue->launches, timed);
    queue->depth++;
    return true;
}

static void put_away(struct event_timer *timer, struct timed_launch *timed, bool is_timed)
{
    pthread_mutex_lock(&timer->lock);
    if (!is_timed || !enqueue(timer, timed))
        LL_PREPEND(timer->spare, timed);
    pthread_mutex_unlock(&timer->lock);
}

void event_timer_stop(struct event_timer *timer, struct timed_launch *timed,
                      struct journal_sample *sample)
{
    timed->sample = sample;
    put_away(timer, timed, sample && end_timing(timer, timed));
}

struct timed_launch *event_timer_lend(struct event_timer *timer, CUstream stream,
                                      struct journal_sample *sample, CUevent *start, CUevent *end)
{
    calibrate(timer, stream);
    struct timed_launch *timed = take_spare(timer, stream);
    if (!timed)
        return NULL;
    timed->sample = sample;
    timed->began_ms = clock_now_ms();
    note_place(timer, timed);
    *start = timed->start;
    *end = timed->end;
    return timed;
}

void event_timer_take_back(struct event_timer *timer, struct timed_launch *timed, bool has_run)
{
    if (has_run)
        timed->sample->state = SAMPLE_UNTIMED;
    put_away(timer, timed, has_run);
}

static void free_launches(struct timed_launch *launches)
{
    for (struct timed_launch *next; launches; launches = next) {
        next = launches->next;
        free(launches);
    }
}

void event_timer_clear(struct event_timer *timer)
{
    pthread_mutex_lock(&timer->lock);
    for (struct stream_queue *queue; (queue = timer->queues);) {
        timer->queues = queue->next;
        free_launches(queue->launches);
        free(queue);
    }
    free_launches(timer->spare);
    timer->spare = NULL;
    timer->pause = NULL;
    timer->anchor = NULL;
    pthread_mutex_unlock(&timer->lock);
}
