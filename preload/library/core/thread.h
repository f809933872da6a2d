/* Threads of the library's own. */
#ifndef KTUNE_LIBRARY_CORE_THREAD_H
#define KTUNE_LIBRARY_CORE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* It is detached, and takes none of the application's signals. Gives 0 or an errno value. */
static inline int thread_start(void *(*run)(void *))
{
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    pthread_t thread;
    int cause = pthread_create(&thread, NULL, run, NULL);
    if (!cause)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return cause;
}

#endif
