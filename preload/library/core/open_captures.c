#include "preload/library/core/open_captures.h"

#include "preload/library/core/call.h"

#include <pthread.h>

/* Held across a driver call that never waits. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned count;

void open_captures_add(void)
{
    pthread_mutex_lock(&lock);
    count++;
    call_possible_captures++;
    pthread_mutex_unlock(&lock);
}

void open_captures_remove(void)
{
    pthread_mutex_lock(&lock);
    call_possible_captures -= count > 0;
    count -= count > 0;
    pthread_mutex_unlock(&lock);
}

CUresult open_captures_record_context(CUcontext context, CUevent event)
{
    pthread_mutex_lock(&lock);
    CUresult result =
        count ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : driver.context_record_event(context, event);
    pthread_mutex_unlock(&lock);
    return result;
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
