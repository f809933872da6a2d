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
 * memory, and whether they are counted on the way. */
#define KERNEL_INDEX_PASSES ((uintptr_t)1)
#define KERNEL_INDEX_COUNTS ((uintptr_t)2)

struct kernel;

struct kernel_slot {
    _Atomic(void *) handle;
    atomic_uintptr_t kernel; /* The record's address, with those bits. */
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

static inline uintptr_t kernel_index_read(const void *handle)
{
    const struct kernel_slot *slot = handle ? kernel_index_slot(handle, handle) : NULL;
    return slot ? atomic_load_explicit(&slot->kernel, memory_order_acquire) : 0;
}

static inline struct kernel *kernel_index_record(uintptr_t word)
{
    return (struct kernel *)(word & ~(KERNEL_INDEX_PASSES | KERNEL_INDEX_COUNTS));
}

static inline struct kernel *kernel_index_find(const void *handle)
{
    return kernel_index_record(kernel_index_read(handle));
}

/* All under the object lock. */
void kernel_index_add(void *handle, struct kernel *kernel, uintptr_t flags);
void kernel_index_clear_flags(const void *handle, struct kernel *kernel);
void kernel_index_remove(const void *handle);

#endif
