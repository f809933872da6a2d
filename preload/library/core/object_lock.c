#include "preload/library/core/object_lock.h"

#include <pthread.h>
#include <stdatomic.h>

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
