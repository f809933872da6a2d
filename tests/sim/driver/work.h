/* One step of a stream or a graph: a kernel, a copy, a wait or just a mark in time. */
#ifndef KTUNE_SIM_WORK_H
#define KTUNE_SIM_WORK_H

#include <cuda.h>
#include <stdbool.h>

struct sim_work;

/* Runs on the stream's thread, without the lock. An error becomes the device's sticky one. */
typedef CUresult sim_work_function(struct sim_work *work, CUstream stream);

struct sim_work {
    struct sim_work *prev, *next;
    unsigned references;
    sim_work_function *run;
    /* Work of another stream that must be done first; this holds a reference to it. */
    struct sim_work *after;
    /* Runs with the lock when the last reference goes. A clone holds one to its source. */
    void (*destroy)(struct sim_work *work);
    struct sim_work *source;
    /* Whether the stream's clock catches up with the end of `after`. */
    bool follows_clock;
    bool done;
    uint64_t cost_ns, end_ns;
    size_t size;
    _Alignas(64) char data[];
};

/* Copies `size` bytes of data, and leaves `spare` more after them. NULL without memory. */
struct sim_work *sim_work_new(sim_work_function *run, const void *data, size_t size, size_t spare);
struct sim_work *sim_work_clone(struct sim_work *work);
/* These two accept NULL. */
struct sim_work *sim_work_hold(struct sim_work *work);
void sim_work_release(struct sim_work *work);

#endif
