/* From a function handle to its record, without a lock. The table never moves, so nothing has to
 * be reclaimed; a handle that finds no room takes the slow path. */
#ifndef KTUNE_LIBRARY_OBJECTS_KERNEL_INDEX_H
#define KTUNE_LIBRARY_OBJECTS_KERNEL_INDEX_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Sparse even with 10,000 kernels, since a second probe is a mispredicted branch. */
#define KERNEL_INDEX_BITS 18
#define KERNEL_INDEX_PROBES 16

/* The slot says whether a kernel's launches go straight to the driver, so that they touch no other
 * memory, or only their countdown. */
#define KERNEL_INDEX_PASSES ((uintptr_t)1)

struct kernel;
struct kernel_time;

struct kernel_slot {
    _Alignas(32) _Atomic(void *) handle;
    atomic_uintptr_t kernel;            /* The record's address, with that bit. */
    _Atomic(struct kernel_time *) time; /* Null unless launches that pass are counted. */
};

extern struct kernel_slot kernel_index[(1 << KERNEL_INDEX_BITS) + KERNEL_INDEX_PROBES];

static inline struct kernel_slot *kernel_index_slot(const void *handle, const void *holding)
{
    uint64_t hash = (uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15);
    struct kernel_slot *slot = &kernel_index[hash >> (64 - KERNEL_INDEX_BITS)];
    for (int field = 0; field < KERNEL_INDEX_PROBES; field++, slot++)
        if (atomic_load_explicit(&slot->handle, memory_order_acquire) == holding)
            return slot;
    return NULL;
}

static inline const struct kernel_slot *kernel_index_read(const void *handle)
{
    return handle ? kernel_index_slot(handle, handle) : NULL;
}

static inline struct kernel *kernel_index_find(const void *handle)
{
    const struct kernel_slot *slot = kernel_index_read(handle);
    uintptr_t word = slot ? atomic_load_explicit(&slot->kernel, memory_order_acquire) : 0;
    return (struct kernel *)(word & ~KERNEL_INDEX_PASSES);
}

/* All under the object lock. */
void kernel_index_add(void *handle, struct kernel *kernel, bool passes_through,
                      struct kernel_time *time);
void kernel_index_stop_passing(const void *handle, struct kernel *kernel);
void kernel_index_remove(const void *handle);

#endif
