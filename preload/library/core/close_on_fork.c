#include "preload/library/core/close_on_fork.h"

#include <pthread.h>
#include <unistd.h>

/* Each context that is tuning has a lock, a socket and its snapshot's pieces. A child inherits any
 * beyond these. */
#define MAX_DESCRIPTORS 512

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int descriptors[MAX_DESCRIPTORS];
static size_t count;

void close_on_fork_begin(void)
{
    pthread_mutex_lock(&lock);
}

static void let_go(void)
{
    pthread_mutex_unlock(&lock);
}

static void close_in_child(void)
{
    while (count)
        close(descriptors[--count]);
    let_go();
}

void close_on_fork_start(void)
{
    pthread_atfork(close_on_fork_begin, let_go, close_in_child);
}

void close_on_fork_opened(int descriptor)
{
    if (descriptor >= 0 && count < MAX_DESCRIPTORS)
        descriptors[count++] = descriptor;
    let_go();
}

void close_on_fork_closed(int descriptor)
{
    for (size_t i = count; i-- > 0;)
        if (descriptors[i] == descriptor)
            descriptors[i] = descriptors[--count];
    let_go();
}

void close_on_fork_close(int descriptor)
{
    close_on_fork_begin();
    close(descriptor);
    close_on_fork_closed(descriptor);
}

void close_on_fork_lock_open(struct cache_lock *key_lock, const struct cache_key *key)
{
    close_on_fork_begin();
    cache_lock_open(key_lock, key);
    close_on_fork_opened(key_lock->descriptor);
}

void close_on_fork_lock_gpu(struct cache_lock *gpu_lock, const CUuuid *gpu)
{
    char *path = cache_gpu_lock_path(gpu, sizeof *gpu);
    close_on_fork_begin();
    cache_lock_open_path(gpu_lock, path);
    close_on_fork_opened(gpu_lock->descriptor);
}

void close_on_fork_lock_close(struct cache_lock *key_lock, bool decided)
{
    int descriptor = key_lock->descriptor;
    close_on_fork_begin();
    cache_lock_close(key_lock, decided);
    close_on_fork_closed(descriptor);
}
