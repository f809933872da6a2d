#include "preload/library/registry.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint threads_inside;
static _Atomic(struct remains *) buried;

void registry_lock(void)
{
    pthread_mutex_lock(&lock);
}

void registry_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void registry_start(void)
{
    pthread_atfork(registry_lock, registry_unlock, registry_unlock);
}

void registry_enter(void)
{
    threads_inside++;
}

void registry_leave(void)
{
    if (--threads_inside || !buried)
        return;
    registry_lock();
    struct remains *record = threads_inside ? NULL : atomic_exchange(&buried, NULL);
    registry_unlock();
    while (record) {
        struct remains *next = record->next;
        record->release(record);
        record = next;
    }
}

void registry_bury(struct remains *record, void (*release)(struct remains *))
{
    *record = (struct remains){.next = buried, .release = release};
    buried = record;
}
