#include "preload/library/core/object_lock.h"

#include "policy/base/base.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

#define RECORDS_PER_BLOCK 32

struct spare {
    struct spare *next;
};

static void add_spare(struct pool *pool, struct spare *spare)
{
    LL_PREPEND(pool->spares, spare);
    ASAN_POISON_MEMORY_REGION(spare + 1, pool->size - sizeof *spare);
}

static void grow(struct pool *pool)
{
    size_t stride = round_up(pool->size, CACHE_LINE);
    char *block = aligned_alloc(CACHE_LINE, RECORDS_PER_BLOCK * stride);
    for (size_t i = RECORDS_PER_BLOCK; block && i-- > 0;)
        add_spare(pool, (struct spare *)(block + i * stride));
}

void *pool_take(struct pool *pool)
{
    object_lock();
    if (!pool->spares)
        grow(pool);
    struct spare *record = pool->spares;
    if (record)
        pool->spares = record->next;
    object_unlock();
    if (!record)
        return NULL;
    ASAN_UNPOISON_MEMORY_REGION(record, pool->size);
    return memset(record, 0, pool->size);
}

void pool_give(struct pool *pool, void *record)
{
    object_lock();
    add_spare(pool, record);
    object_unlock();
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint pins;
static _Atomic(struct retired *) retired_objects;

void object_lock(void)
{
    pthread_mutex_lock(&lock);
}

void object_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool object_lock_comes_free(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_mutex_timedlock(&lock, &deadline) == 0 && pthread_mutex_unlock(&lock) == 0;
}

void object_lock_start(void)
{
    pthread_atfork(object_lock, object_unlock, object_unlock);
}

void objects_pin(void)
{
    pins++;
}

void objects_unpin(void)
{
    if (--pins || !retired_objects)
        return;
    object_lock();
    struct retired *record = pins ? NULL : atomic_exchange(&retired_objects, NULL);
    object_unlock();
    while (record) {
        struct retired *next = record->next;
        record->release(record);
        record = next;
    }
}

void object_retire(struct retired *record, void (*release)(struct retired *))
{
    *record = (struct retired){.next = retired_objects, .release = release};
    retired_objects = record;
}
