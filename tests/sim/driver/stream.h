/* Streams: each is a queue of work, a thread that runs it and a virtual clock. */
#ifndef KTUNE_SIM_STREAM_H
#define KTUNE_SIM_STREAM_H

#include "tests/sim/driver/executor.h"
#include "tests/sim/driver/work.h"

#include <pthread.h>

enum sim_stream_kind {
    SIM_STREAM_LEGACY,
    SIM_STREAM_PER_THREAD,
    SIM_STREAM_BLOCKING,
    SIM_STREAM_NON_BLOCKING,
};

struct CUstream_st {
    CUcontext context;
    unsigned long long id;
    pthread_t creator;
    enum sim_stream_kind kind;
    /* Its thread gives the stream back once the queue is empty. */
    bool closed;
    CUgraph capture;
    /* The running work stays at the head. */
    struct sim_work *queue;
    size_t queue_length;
    pthread_cond_t wake;
    sim_work_function *last_run; /* That of the work before the running one. */
    uint64_t clock_ns, noise_state;
    struct sim_executor executor;
};

/* Turns a handle, which may be one of the default streams', into a stream of a healthy context. */
CUresult sim_stream_resolve(CUstream *stream);
/* The streams of a context, starting from NULL. */
CUstream sim_stream_next(CUcontext context, CUstream stream);
/* Whether the legacy stream's rules order the work of these two. */
bool sim_stream_is_tied(CUstream one, CUstream other);

/* Queues or captures the work, and takes over the caller's reference. NULL is out of memory. */
CUresult sim_stream_submit(CUstream stream, struct sim_work *work);
CUresult sim_stream_submit_wait(CUstream stream, struct sim_work *after);

/* Of each stream that has any, in a list that ends with NULL. NULL without memory. */
struct sim_work **sim_stream_hold_last_work(CUcontext context);

/* These release the lock while they wait. All but the last end early on a sticky error. */
CUresult sim_stream_wait_for_work(CUcontext context, struct sim_work *work);
CUresult sim_stream_wait_for_all(CUcontext context);
CUresult sim_stream_wait_to_load(CUcontext context);
CUresult sim_stream_wait_for_loads(CUcontext context);
void sim_stream_close_all(CUcontext context);

#endif
