#include "preload/library/unforked.h"

#include <pthread.h>
#include <unistd.h>

/* Each context that is tuning has a lock, a socket and its snapshot's pieces. A child inherits any
 * beyond these. */
#define MAX_DESCRIPTORS 512

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int descriptors[MAX_DESCRIPTORS];
static size_t count;

void unforked_begin(void)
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

void unforked_start(void)
{
    pthread_atfork(unforked_begin, let_go, close_in_child);
}

void unforked_opened(int descriptor)
{
    if (descriptor >= 0 && count < MAX_DESCRIPTORS)
        descriptors[count++] = descriptor;
    let_go();
}

void unforked_closed(int descriptor)
{
    for (size_t i = count; i-- > 0;)
        if (descriptors[i] == descriptor)
            descriptors[i] = descriptors[--count];
    let_go();
}

void unforked_close(int descriptor)
{
    unforked_begin();
    close(descriptor);
    unforked_closed(descriptor);
}

void unforked_lock_open(struct cache_lock *key_lock, const struct cache_key *key)
{
    unforked_begin();
    cache_lock_open(key_lock, key);
    unforked_opened(key_lock->descriptor);
}

void unforked_lock_close(struct cache_lock *key_lock, bool decided)
{
    int descriptor = key_lock->descriptor;
    unforked_begin();
    cache_lock_close(key_lock, decided);
    unforked_closed(descriptor);
}
