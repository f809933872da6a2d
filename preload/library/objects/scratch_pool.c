#include "preload/library/objects/scratch_pool.h"

#include "policy/base/clock.h"
#include "preload/common/log.h"
#include "preload/cuda/device_memory.h"
#include "preload/library/objects/context.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

/* In one context. */
#define MOST_MIB (2 * POLICY_MAX_SCRATCH_MIB)

/* Once memory has run out, no block is made for so long. */
#define PAUSE_MS 1000
#define GIVE_BACK_MS 1000

/* Where launches are queued. */
struct queue {
    CUcontext context;
    CUgraph graph; /* Null for a stream. */
    /* The graph's, or else the stream's. Unlike a handle, it never comes back. */
    unsigned long long id;
};

struct block {
    struct block *next;
    struct device_memory memory;
    struct queue queue;      /* Of its last use. Its context is null once that has ended. */
    CUevent event;           /* Behind its last use outside a graph. */
    uint64_t graph_bytes;    /* At its start, which the launches of its graph have. */
    unsigned suspensions;    /* Calls under way that may end its context. */
    atomic_bool is_taken;    /* A thread is issuing launches with it. */
    atomic_bool is_in_graph; /* The driver clears this, in a thread of its own. */
};

/* Guards the next two and the blocks. Held only across driver calls that never wait. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block *blocks;
static double paused_until_ms;

static bool describe_queue(struct queue *queue, const struct launch *launch)
{
    if (!launch->recorder)
        return driver.stream_get_id &&
               driver.stream_get_id(launch->stream, &queue->id) == CUDA_SUCCESS;
    queue->graph = launch->recorder->graph;
    queue->id = launch->recorder->graph_id;
    return true;
}

static bool is_same_queue(const struct queue *one, const struct queue *other)
{
    return one->id == other->id && !one->graph == !other->graph;
}

static bool is_held(const struct block *block)
{
    return block->is_taken || block->suspensions || block->is_in_graph;
}

static bool is_unused(const struct block *block)
{
    return !is_held(block) &&
           (!block->queue.context || driver.event_query(block->event) == CUDA_SUCCESS);
}

static void free_block(struct block *block)
{
    if (block->event)
        driver.event_destroy(block->event);
    device_memory_release(&block->memory);
    free(block);
}

/* Those of ended contexts go in any case. Sets `is_pending` if some will be unused soon. */
static bool free_unused(CUcontext context, bool *is_pending)
{
    bool has_freed = false;
    *is_pending = false;
    for (struct block **link = &blocks, *block; (block = *link);) {
        bool is_meant = !context || !block->queue.context || block->queue.context == context;
        if (is_meant && is_unused(block)) {
            *link = block->next;
            free_block(block);
            has_freed = true;
        } else {
            *is_pending |= is_meant && !block->is_in_graph && !block->suspensions;
            link = &block->next;
        }
    }
    return has_freed;
}

static bool has_room(CUcontext context, uint64_t size)
{
    for (const struct block *block = blocks; block; block = block->next)
        size += block->queue.context == context ? block->memory.size : 0;
    return size <= (uint64_t)MOST_MIB << 20;
}

/* Its size is a power of two, so that growing launches need few. */
static int fill_block(struct block *block, uint64_t bytes, struct error *error)
{
    struct device_memory *memory = &block->memory;
    if (driver_check(driver.context_get_device(&memory->device), "find the GPU", error) < 0 ||
        device_memory_page_size(memory->device, &memory->size, error) < 0)
        return -1;
    while (memory->size < bytes)
        memory->size *= 2;
    CUcontext context = block->queue.context;
    if (!has_room(context, memory->size) &&
        !(free_unused(context, &(bool){false}) && has_room(context, memory->size)))
        return error_set(error, "graphs and queued launches hold the %d MiB that ktune may take",
                         MOST_MIB);
    if (device_memory_create(memory, error) < 0)
        return -1;
    return driver_check(driver.event_create(&block->event, CU_EVENT_DISABLE_TIMING),
                        "create an event", error);
}

static struct block *add_block(const struct queue *queue, uint64_t bytes, const struct rule *rule)
{
    struct block *block = clock_now_ms() < paused_until_ms ? NULL : calloc(1, sizeof *block);
    if (!block)
        return NULL;
    block->queue.context = queue->context;
    struct error error = {0};
    if (fill_block(block, bytes, &error) == 0) {
        LL_PREPEND(blocks, block);
        return block;
    }
    log_line(rule->is_automatic ? LOG_INFO : log_warn_once(NULL, "scratch"),
             "%s: the original runs while there is no scratch memory: %s", rule->name,
             error_text(&error));
    error_clear(&error);
    free_block(block);
    paused_until_ms = clock_now_ms() + PAUSE_MS;
    return NULL;
}

static bool fits(const struct block *block, const struct queue *queue, uint64_t bytes)
{
    return block->queue.context == queue->context && block->memory.size >= bytes &&
           !block->is_taken && !block->suspensions;
}

static struct block *find_own(const struct queue *queue, uint64_t bytes)
{
    struct block *block = blocks;
    while (block &&
           !(fits(block, queue, block->graph_bytes + bytes) && is_same_queue(&block->queue, queue)))
        block = block->next;
    return block;
}

/* The smallest, since a graph may keep it. */
static struct block *find_unused(const struct queue *queue, uint64_t bytes)
{
    struct block *best = NULL;
    for (struct block *block = blocks; block; block = block->next)
        if (fits(block, queue, bytes) && (!best || block->memory.size < best->memory.size) &&
            is_unused(block))
            best = block;
    return best;
}

static void leave_graph(void *block)
{
    ((struct block *)block)->is_in_graph = false;
}

static bool join_graph(struct block *block, CUgraph graph)
{
    CUuserObject object;
    if (!driver.user_object_create || !driver.user_object_release ||
        !driver.graph_retain_user_object ||
        driver.user_object_create(&object, block, leave_graph, 1,
                                  CU_USER_OBJECT_NO_DESTRUCTOR_SYNC) != CUDA_SUCCESS)
        return false;
    block->is_in_graph = true;
    CUresult result = driver.graph_retain_user_object(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (result != CUDA_SUCCESS)
        driver.user_object_release(object, 1);
    return result == CUDA_SUCCESS;
}

static struct block *choose_block(const struct queue *queue, uint64_t bytes,
                                  const struct rule *rule)
{
    struct block *block = find_own(queue, bytes);
    if (block)
        return block;
    block = find_unused(queue, bytes);
    if (!block)
        block = add_block(queue, bytes, rule);
    if (!block || (queue->graph && !join_graph(block, queue->graph)))
        return NULL;
    block->queue = *queue;
    block->graph_bytes = 0;
    return block;
}

/* Gives an address, or 0. For a stream it sets `taken` to the block. */
static uint64_t take_memory(const struct launch *launch, uint64_t bytes, const struct rule *rule,
                            struct block **taken)
{
    struct queue queue = {.context = context_of_stream(launch->stream)};
    struct context_guard guard;
    if (!queue.context || !context_enter(&guard, queue.context))
        return 0;
    bool is_known = describe_queue(&queue, launch);
    pthread_mutex_lock(&lock);
    struct block *block = is_known ? choose_block(&queue, bytes, rule) : NULL;
    uint64_t address = block ? block->memory.address + block->graph_bytes : 0;
    if (block && queue.graph) {
        block->graph_bytes += bytes;
    } else if (block) {
        block->is_taken = true;
        *taken = block;
    }
    pthread_mutex_unlock(&lock);
    context_leave(&guard);
    return address;
}

CUresult scratch_pool_launch(const struct variant_launch *prepared, const struct launch *launch,
                             const struct scope *scope)
{
    const struct variant *variant = prepared->variant;
    uint64_t bytes[POLICY_MAX_SCRATCH];
    if (!variant_evaluate_scratch(variant, scope, bytes))
        return CUDA_ERROR_INVALID_VALUE;
    uint64_t addresses[POLICY_MAX_SCRATCH];
    uint64_t total = 0;
    for (size_t i = 0; i < variant->scratch_count; i++) {
        addresses[i] = total;
        total += round_up(bytes[i], POLICY_SCRATCH_ALIGNMENT);
    }
    struct block *taken = NULL;
    uint64_t start = 0;
    if (variant->scratch_count && !(start = take_memory(launch, total, prepared->rule, &taken)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < variant->scratch_count; i++)
        addresses[i] += start;
    CUresult result = variant_launch_issue_several(prepared, launch, scope, addresses);
    /* Without the event nobody can tell when the block is free, so it stays taken. */
    if (taken && driver.event_record(taken->event, launch->stream) == CUDA_SUCCESS)
        taken->is_taken = false;
    return result;
}

bool scratch_pool_give_back(CUcontext context)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (driver.exchange_capture_mode(&mode) != CUDA_SUCCESS)
        return false;
    bool has_freed = false;
    bool is_pending = true;
    for (double started = clock_now_ms(); is_pending && clock_now_ms() < started + GIVE_BACK_MS;) {
        pthread_mutex_lock(&lock);
        has_freed |= free_unused(context, &is_pending);
        if (!context && (has_freed || is_pending))
            paused_until_ms = clock_now_ms() + PAUSE_MS;
        pthread_mutex_unlock(&lock);
        if (is_pending)
            clock_back_off(started);
    }
    driver.exchange_capture_mode(&mode);
    return has_freed;
}

void scratch_pool_suspend(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (struct block *block = blocks; block; block = block->next)
        block->suspensions += block->queue.context == context;
    pthread_mutex_unlock(&lock);
}

void scratch_pool_resume(CUcontext context, bool has_ended)
{
    pthread_mutex_lock(&lock);
    for (struct block *block = blocks; block; block = block->next) {
        if (!block->suspensions || block->queue.context != context)
            continue;
        block->suspensions = has_ended ? 0 : block->suspensions - 1;
        if (has_ended) {
            block->queue.context = NULL;
            block->event = NULL;
            block->is_taken = false;
        }
    }
    pthread_mutex_unlock(&lock);
    if (has_ended)
        scratch_pool_give_back(context);
}

static void unlock_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
}

/* Not on first use, since a fork that is under way skips new handlers. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
}
