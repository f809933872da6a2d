#include "preload/library/tuning/snapshot.h"

#include "policy/base/clock.h"
#include "preload/library/core/state.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#define REAP_INTERVAL_MS 1

/* Held across driver calls that never wait. Each pending snapshot is a reason for the slow path. */
static pthread_mutex_t pending_lock = PTHREAD_MUTEX_INITIALIZER;
static struct snapshot *pending;
static atomic_int pending_count;

static bool release_memory(struct snapshot *snapshot)
{
    bool released = held_memory_release(&snapshot->held);
    for (size_t i = 0; i < snapshot->piece_count; i++)
        released &= device_memory_release(&snapshot->pieces[i]);
    return released && device_memory_release(&snapshot->whole);
}

/* False if the driver has kept something, and then it may be called again. */
static bool release(struct snapshot *snapshot)
{
    bool released = release_memory(snapshot);
    for (int i = 0; i < SNAPSHOT_EVENTS; i++) {
        if (snapshot->events[i] && driver.event_destroy(snapshot->events[i]) == CUDA_SUCCESS)
            snapshot->events[i] = NULL;
        released &= !snapshot->events[i];
    }
    if (released)
        free(snapshot);
    return released;
}

static int allocate(struct snapshot *snapshot, const struct pieces *pieces, struct error *error)
{
    for (int i = 0; i < SNAPSHOT_EVENTS; i++)
        if (driver_check(driver.event_create(&snapshot->events[i], CU_EVENT_DEFAULT),
                         "create an event", error) < 0)
            return -1;
    if (!pieces->count)
        return 0;
    const struct piece *last = &pieces->items[pieces->count - 1];
    snapshot->whole.size = last->offset + last->size;
    int result = device_memory_reserve(&snapshot->whole, error);
    for (const struct piece *piece = pieces->items; result == 0 && piece <= last; piece++) {
        struct device_memory *memory = &snapshot->pieces[snapshot->piece_count++];
        *memory = (struct device_memory){.device = snapshot->whole.device,
                                         .size = piece->size,
                                         .address = snapshot->whole.address + piece->offset};
        result = device_memory_create(memory, error);
    }
    return result;
}

struct snapshot *snapshot_new(const struct context *context, const struct pieces *pieces,
                              CUstream stream, struct error *error)
{
    struct snapshot *snapshot = malloc(sizeof *snapshot);
    if (!snapshot)
        return NULL;
    *snapshot = (struct snapshot){
        .whole.device = context->device, .context = context->handle, .stream = stream};
    if (allocate(snapshot, pieces, error) == 0)
        return snapshot;
    snapshot_free(snapshot);
    return NULL;
}

/* The steps are a node's, or null for the snapshot's stream. */
static CUresult mark(struct snapshot *snapshot, enum snapshot_event event, struct node_steps *steps)
{
    if (steps)
        return node_steps_add(steps, (struct node_step){.event = snapshot->events[event]});
    CUresult result = driver.event_record(snapshot->events[event], snapshot->stream);
    if (result == CUDA_SUCCESS && event == SNAPSHOT_COPIES_END)
        snapshot->copying = false;
    return result;
}

static int copy_regions(struct snapshot *snapshot, const struct capture *capture, bool is_after,
                        struct node_steps *steps, struct error *error)
{
    snapshot->copying = !steps;
    CUresult result = is_after ? mark(snapshot, SNAPSHOT_LAUNCH_ENDS, steps) : CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        struct node_step copy = {.to = snapshot->whole.address +
                                       (is_after ? region->after : region->before),
                                 .from = held_memory_source(snapshot->held, i),
                                 .size = region->size};
        if (!is_after || region->writable)
            result = steps ? node_steps_add(steps, copy)
                           : driver.copy(copy.to, copy.from, copy.size, snapshot->stream);
    }
    if (result == CUDA_SUCCESS)
        result = mark(snapshot, is_after ? SNAPSHOT_COPIES_END : SNAPSHOT_LAUNCH_BEGINS, steps);
    return driver_check(result, "copy the launch's memory", error);
}

int snapshot_before(struct snapshot *snapshot, const struct capture *capture, struct error *error)
{
    if (held_memory_new(&snapshot->held, capture, snapshot->whole.device, error) < 0)
        return -1;
    return copy_regions(snapshot, capture, false, NULL, error);
}

int snapshot_after(struct snapshot *snapshot, const struct capture *capture, struct error *error)
{
    int result = copy_regions(snapshot, capture, true, NULL, error);
    held_memory_note_queued(snapshot->held);
    return result;
}

int snapshot_add_to_node(struct snapshot *snapshot, const struct capture *capture,
                         struct node_call *node, struct error *error)
{
    if (held_memory_new(&snapshot->held, capture, snapshot->whole.device, error) == 0 &&
        copy_regions(snapshot, capture, false, &node->before, error) == 0 &&
        copy_regions(snapshot, capture, true, &node->after, error) == 0)
        return 0;
    node_call_clear_steps(node);
    return -1;
}

int snapshot_note_replay(struct snapshot *snapshot, const struct node_call *node,
                         struct error *error)
{
    held_memory_note_queued(snapshot->held);
    return driver_check(node->steps_result, "add copies of the launch's memory to its graph",
                        error);
}

int snapshot_wait(struct snapshot *snapshot, double deadline, double *launch_us,
                  struct error *error)
{
    const CUevent *events = snapshot->events;
    double started = clock_now_ms();
    CUresult result;
    while ((result = driver.event_query(events[SNAPSHOT_COPIES_END])) == CUDA_ERROR_NOT_READY) {
        if (clock_now_ms() >= deadline)
            return error_set(error,
                             "the launch had not ended after %.0f ms, and its stream may be "
                             "waiting for this thread; if it is only slow, raise `budget_ms`",
                             deadline - started);
        clock_back_off(started);
    }
    if (result == CUDA_SUCCESS)
        held_memory_release(&snapshot->held);
    float ms = 0;
    if (result == CUDA_SUCCESS)
        result =
            driver.event_elapsed(&ms, events[SNAPSHOT_LAUNCH_BEGINS], events[SNAPSHOT_LAUNCH_ENDS]);
    *launch_us = ms * 1e3;
    return driver_check(result, "wait for the application's launch", error);
}

int snapshot_read(const struct context *context, const struct capture *capture, void *pinned,
                  CUstream stream, double deadline, struct error *error)
{
    struct snapshot *snapshot = snapshot_new(context, &(struct pieces){0}, stream, error);
    if (!snapshot)
        return -1;
    snapshot->whole.address = (uintptr_t)pinned;
    double us;
    bool is_read = snapshot_before(snapshot, capture, error) == 0 &&
                   snapshot_after(snapshot, capture, error) == 0 &&
                   snapshot_wait(snapshot, deadline, &us, error) == 0;
    snapshot_free(snapshot);
    return is_read ? 0 : -1;
}

bool snapshot_is_copied(const struct snapshot *snapshot)
{
    return driver.event_query(snapshot->events[SNAPSHOT_COPIES_END]) != CUDA_ERROR_NOT_READY;
}

static bool is_idle(const struct snapshot *snapshot)
{
    CUevent end = snapshot->events[SNAPSHOT_COPIES_END];
    return !snapshot->copying && (!end || driver.event_query(end) == CUDA_SUCCESS);
}

static void count_pending(int change)
{
    pending_count += change;
    process_state.slow_path_reasons += change;
}

static void add_pending(struct snapshot *snapshot)
{
    pthread_mutex_lock(&pending_lock);
    LL_PREPEND(pending, snapshot);
    count_pending(1);
    pthread_mutex_unlock(&pending_lock);
}

void snapshot_free(struct snapshot *snapshot)
{
    if (snapshot->held)
        held_memory_note_queued(snapshot->held);
    if (snapshot->copying)
        mark(snapshot, SNAPSHOT_COPIES_END, NULL);
    if (!is_idle(snapshot) || !release(snapshot))
        add_pending(snapshot);
}

static bool release_if_idle(struct snapshot *snapshot)
{
    struct context_guard guard;
    if (!context_enter(&guard, snapshot->context))
        return false;
    bool released = is_idle(snapshot) && release(snapshot);
    context_leave(&guard);
    return released;
}

void snapshot_reap(void)
{
    static double last;
    if (!pending_count || pthread_mutex_trylock(&pending_lock) != 0)
        return;
    if (clock_now_ms() >= last + REAP_INTERVAL_MS) {
        last = clock_now_ms();
        for (struct snapshot **link = &pending; *link;) {
            struct snapshot *next = (*link)->next;
            if (release_if_idle(*link)) {
                *link = next;
                count_pending(-1);
            } else {
                link = &(*link)->next;
            }
        }
    }
    pthread_mutex_unlock(&pending_lock);
}

void snapshot_reap_all(double deadline)
{
    for (double started = clock_now_ms(); pending_count && clock_now_ms() < deadline;) {
        clock_back_off(started);
        snapshot_reap();
    }
}

struct snapshot *snapshot_suspend(CUcontext context)
{
    struct snapshot *suspended = NULL;
    if (!pending_count)
        return NULL;
    pthread_mutex_lock(&pending_lock);
    for (struct snapshot **link = &pending; *link;) {
        struct snapshot *snapshot = *link;
        if (snapshot->context == context) {
            *link = snapshot->next;
            LL_PREPEND(suspended, snapshot);
            count_pending(-1);
        } else {
            link = &snapshot->next;
        }
    }
    pthread_mutex_unlock(&pending_lock);
    return suspended;
}

void snapshot_resume(struct snapshot *suspended, bool context_ended)
{
    for (struct snapshot *next; suspended; suspended = next) {
        next = suspended->next;
        if (context_ended) {
            release_memory(suspended);
            free(suspended);
        } else {
            add_pending(suspended);
        }
    }
}

/* A child cannot use its parent's GPU. */
static void forget_in_child(void)
{
    pthread_mutex_init(&pending_lock, NULL);
    pending = NULL;
    count_pending(-pending_count);
}

/* Not on first use, since a fork that is under way skips new handlers. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}
