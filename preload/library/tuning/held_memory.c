#include "preload/library/tuning/held_memory.h"

#include "policy/base/clock.h"
#include "preload/cuda/device_memory.h"
#include "preload/library/objects/allocations.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

/* One that is copied from where it is. */
struct held_allocation {
    CUdeviceptr start;
    bool is_pooled;
    struct postponed_free {
        bool is_due;
        CUevent event;    /* Its place in the application's stream, if it has one. */
        unsigned endings; /* Of contexts, so far. An event does not outlive its own. */
    } free;
    struct held_allocation *next;
};

struct second_mapping {
    struct device_memory memory;
    struct second_mapping *next;
};

struct held_memory {
    CUdevice device;
    bool is_queued;
    struct held_allocation *allocations;
    struct second_mapping *mappings; /* The newest first, so a reservation follows its chunks. */
    struct held_memory *next;
    CUdeviceptr sources[];
};

/* Guards both lists and what they hold. Held across driver calls that never wait. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct held_memory *holders;
static struct removal *removals;

static bool is_being_removed(struct range range)
{
    for (const struct removal *removal = removals; removal; removal = removal->next)
        if (removal->address < range.end &&
            (removal->address >= range.start || range.start - removal->address < removal->size))
            return true;
    return false;
}

/* Steps on to the allocation or the mapped chunk that holds the address. */
static int find_part(uint64_t address, struct range *part, unsigned *location, struct error *error)
{
    uint64_t size;
    *location = allocation_location(allocations_describe(address, &part->start, &size));
    part->end = part->start + size;
    if (*location == LOCATION_NONE || is_being_removed(*part))
        return error_set(error,
                         "another thread has freed or unmapped memory that the launch points to");
    return 0;
}

static int find_extent(const struct region *region, struct range *whole, struct error *error)
{
    unsigned location;
    if (find_part(region->address, whole, &location, error) < 0)
        return -1;
    while (whole->end < region->address + region->size) {
        struct range part;
        unsigned other;
        if (find_part(whole->end, &part, &other, error) < 0)
            return -1;
        if (other != location)
            return error_set(error, "a buffer lies partly on the host or on another GPU, and "
                                    "trials can time only the GPU's own memory");
        whole->end = part.end;
    }
    return 0;
}

static struct device_memory *add_mapping(struct held_memory *held, CUdeviceptr address,
                                         uint64_t size)
{
    struct second_mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return NULL;
    mapping->memory =
        (struct device_memory){.device = held->device, .size = size, .address = address};
    LL_PREPEND(held->mappings, mapping);
    return &mapping->memory;
}

static int map_again(struct held_memory *held, struct range whole, CUdeviceptr *start,
                     struct error *error)
{
    struct device_memory *room = add_mapping(held, 0, whole.end - whole.start);
    if (!room)
        return error_no_memory(error);
    if (device_memory_reserve(room, error) < 0)
        return -1;
    *start = room->address;
    for (uint64_t address = whole.start; address < whole.end;) {
        CUdeviceptr base;
        size_t size;
        if (driver_check(driver.memory_get_range(&base, &size, address), "measure mapped memory",
                         error) < 0)
            return -1;
        struct device_memory *chunk = add_mapping(held, *start + (address - whole.start), size);
        if (!chunk)
            return error_no_memory(error);
        if (device_memory_map_again(chunk, address, error) < 0)
            return -1;
        address += size;
    }
    return 0;
}

static bool is_pooled(CUdeviceptr address)
{
    CUmemoryPool pool = NULL;
    driver.pointer_get_attribute(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address);
    return pool;
}

static int hold_in_place(struct held_memory *held, struct range whole, bool pooled,
                         struct error *error)
{
    for (struct range part = {.end = whole.start}; part.end < whole.end;) {
        unsigned location;
        if (find_part(part.end, &part, &location, error) < 0)
            return -1;
        struct held_allocation *allocation = malloc(sizeof *allocation);
        if (!allocation)
            return error_no_memory(error);
        *allocation = (struct held_allocation){.start = part.start, .is_pooled = pooled};
        LL_PREPEND(held->allocations, allocation);
    }
    return 0;
}

static int hold_region(struct held_memory *held, const struct region *region, CUdeviceptr *source,
                       struct error *error)
{
    struct range whole;
    if (find_extent(region, &whole, error) < 0)
        return -1;
    bool pooled = is_pooled(region->address);
    if (!pooled && device_memory_is_mapped(region->address)) {
        int result = map_again(held, whole, source, error);
        *source += region->address - whole.start;
        return result;
    }
    return hold_in_place(held, whole, pooled, error);
}

int held_memory_new(struct held_memory **held, const struct capture *capture, CUdevice device,
                    struct error *error)
{
    struct held_memory *made = *held =
        calloc(1, sizeof *made + capture->region_count * sizeof *made->sources);
    if (!made)
        return error_no_memory(error);
    made->device = device;
    int result = 0;
    pthread_mutex_lock(&lock);
    LL_PREPEND(holders, made);
    for (size_t i = 0; result == 0 && i < capture->region_count; i++) {
        made->sources[i] = capture->regions[i].address;
        /* A variable goes only with its module, and unloading that waits for the GPU. */
        if (!capture->regions[i].variable)
            result = hold_region(made, &capture->regions[i], &made->sources[i], error);
    }
    pthread_mutex_unlock(&lock);
    return result;
}

CUdeviceptr held_memory_source(const struct held_memory *held, size_t region)
{
    return held->sources[region];
}

void held_memory_note_queued(struct held_memory *held)
{
    pthread_mutex_lock(&lock);
    held->is_queued = true;
    pthread_mutex_unlock(&lock);
}

static struct held_allocation *find_held(CUdeviceptr address, bool only_unqueued)
{
    for (const struct held_memory *held = holders; held; held = held->next)
        for (struct held_allocation *allocation = held->allocations; allocation;
             allocation = allocation->next)
            if (allocation->start == address && !(only_unqueued && held->is_queued))
                return allocation;
    return NULL;
}

/* On a stream of its own, since the application's may be gone. Where that cannot be done in the
 * right order, the memory stays allocated. */
static void free_late(CUdeviceptr address, const struct postponed_free *postponed)
{
    CUstream stream;
    if (postponed->endings != context_endings)
        return;
    if (driver.stream_create(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS) {
        allocations_forget();
        if (!postponed->event ||
            driver.stream_wait_event(stream, postponed->event, 0) == CUDA_SUCCESS)
            driver.memory_free_async(address, stream);
        driver.stream_destroy(stream);
    }
    if (postponed->event)
        driver.event_destroy(postponed->event);
}

/* A free that is due passes to the next that holds the allocation, and the last carries it out. */
static void let_go(struct held_memory *held)
{
    pthread_mutex_lock(&lock);
    for (struct held_allocation *allocation; (allocation = held->allocations);) {
        held->allocations = allocation->next;
        struct held_allocation *other = find_held(allocation->start, false);
        if (allocation->free.is_due && other)
            other->free = allocation->free;
        else if (allocation->free.is_due)
            free_late(allocation->start, &allocation->free);
        free(allocation);
    }
    pthread_mutex_unlock(&lock);
}

bool held_memory_release(struct held_memory **held)
{
    if (!*held)
        return true;
    let_go(*held);
    for (struct second_mapping *mapping; (mapping = (*held)->mappings);) {
        if (!device_memory_release(&mapping->memory))
            return false;
        (*held)->mappings = mapping->next;
        free(mapping);
    }
    pthread_mutex_lock(&lock);
    LL_DELETE(holders, *held);
    pthread_mutex_unlock(&lock);
    free(*held);
    *held = NULL;
    return true;
}

/* Null for a stream that only the driver can judge. */
static CUevent mark_stream(CUstream stream)
{
    CUcontext context = context_of_stream(stream);
    struct context_guard guard;
    if (!context || !context_enter(&guard, context))
        return NULL;
    CUevent event = NULL;
    CUstreamCaptureStatus status;
    if (driver.stream_is_capturing(stream, &status) == CUDA_SUCCESS &&
        status == CU_STREAM_CAPTURE_STATUS_NONE &&
        driver.event_create(&event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
        driver.event_record(event, stream) != CUDA_SUCCESS) {
        driver.event_destroy(event);
        event = NULL;
    }
    context_leave(&guard);
    return event;
}

static bool postpone(const struct removal *removal)
{
    struct held_allocation *allocation = find_held(removal->address, false);
    bool has_stream = removal->kind == REMOVAL_FREE_ON_STREAM;
    if (!allocation || !(has_stream || allocation->is_pooled))
        return false;
    CUevent event = has_stream ? mark_stream(removal->stream) : NULL;
    if (has_stream && !event)
        return false;
    allocation->free = (struct postponed_free){true, event, context_endings};
    return true;
}

bool held_memory_begin_removal(struct removal *removal)
{
    int saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &removal->cancel_state);
    pthread_mutex_lock(&lock);
    bool is_postponed = removal->kind != REMOVAL_UNMAP && postpone(removal);
    if (!is_postponed)
        LL_PREPEND(removals, removal);
    for (double started = 0;
         !is_postponed && removal->kind == REMOVAL_FREE && find_held(removal->address, true);) {
        pthread_mutex_unlock(&lock);
        started = started ? started : clock_now_ms();
        clock_back_off(started);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    if (is_postponed)
        pthread_setcancelstate(removal->cancel_state, NULL);
    errno = saved_errno;
    return !is_postponed;
}

void held_memory_end_removal(struct removal *removal)
{
    pthread_mutex_lock(&lock);
    LL_DELETE(removals, removal);
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(removal->cancel_state, NULL);
}

/* A child has none of the threads that it would wait for, and cannot use its parent's GPU. */
static void forget_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
    holders = NULL;
    removals = NULL;
}

/* Not on first use, since a fork that is under way skips new handlers. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}
