/* Everything that a device pointer can point into, and the classic allocators. */
#ifndef KTUNE_SIM_MEMORY_H
#define KTUNE_SIM_MEMORY_H

#include "tests/sim/driver/space.h"

enum sim_memory_kind {
    SIM_MEMORY_DEVICE,
    SIM_MEMORY_MANAGED,
    SIM_MEMORY_PINNED,
    SIM_MEMORY_VARIABLE,
    SIM_MEMORY_MAPPED,
};

struct sim_allocation {
    struct sim_span span;
    enum sim_memory_kind kind;
    unsigned long long id;
    CUdevice device;
    /* NULL for mapped memory, which belongs to no context. */
    CUcontext context;
    int protection;
    bool is_pooled;
    /* The pages that hold it; for mapped memory, the reservation. */
    struct sim_span *home;
    struct sim_physical *physical;
};

/* Registers a copy of the description. NULL without memory. */
struct sim_allocation *sim_memory_add(struct sim_allocation description);
void sim_memory_remove(struct sim_allocation *allocation);
struct sim_allocation *sim_memory_find(CUdeviceptr address);
bool sim_memory_is_vacant(CUdeviceptr start, size_t size);
/* Whether the bytes lie within one allocation, or within accessible chunks side by side. */
bool sim_memory_allows(CUdeviceptr start, size_t size, bool writing);
void sim_memory_free_all(CUcontext context);

#endif
