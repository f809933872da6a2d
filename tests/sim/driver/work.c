#include "tests/sim/driver/work.h"

#include <stdlib.h>
#include <string.h>

struct sim_work *sim_work_new(sim_work_function *run, const void *data, size_t size, size_t spare)
{
    struct sim_work *work;
    if (posix_memalign((void **)&work, _Alignof(struct sim_work), sizeof *work + size + spare))
        return NULL;
    *work = (struct sim_work){.references = 1, .run = run, .size = size + spare};
    if (size)
        memcpy(work->data, data, size);
    return work;
}

struct sim_work *sim_work_clone(struct sim_work *work)
{
    struct sim_work *clone = sim_work_new(work->run, work->data, work->size, 0);
    if (clone)
        clone->source = sim_work_hold(work);
    return clone;
}

struct sim_work *sim_work_hold(struct sim_work *work)
{
    if (work)
        work->references++;
    return work;
}

void sim_work_release(struct sim_work *work)
{
    while (work && --work->references == 0) {
        struct sim_work *after = work->after ? work->after : work->source;
        if (work->destroy)
            work->destroy(work);
        free(work);
        work = after;
    }
}
