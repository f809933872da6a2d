/* Which allocation an address lies in, remembered until the application allocates or frees. */
#ifndef KTUNE_LIBRARY_OBJECTS_ALLOCATIONS_H
#define KTUNE_LIBRARY_OBJECTS_ALLOCATIONS_H

#include "preload/library/objects/context.h"

#define ALLOCATION_SLOTS 256

struct allocation_slot {
    _Atomic uint64_t stamp; /* The epoch in the high half, and 0 while the slot is being written. */
    _Atomic uint64_t start;
    _Atomic uint64_t size;
    _Atomic uint64_t name;
};

extern struct allocation_slot allocation_slots[ALLOCATION_SLOTS];
extern atomic_uint allocations_epoch;

/* Called before memory is freed, and after it is allocated. */
static inline void allocations_forget(void)
{
    atomic_fetch_add(&allocations_epoch, 1);
}

static inline uint32_t allocations_now(void)
{
    return atomic_load_explicit(&allocations_epoch, memory_order_acquire) +
           atomic_load_explicit(&context_endings, memory_order_acquire);
}

static inline uint8_t allocations_place(uint64_t address)
{
    return (uint8_t)(address * UINT64_C(0x9e3779b97f4a7c15) >> 56);
}

static inline bool allocations_read(uint8_t place, uint32_t now, uint64_t address, uint64_t *name)
{
    const struct allocation_slot *slot = &allocation_slots[place];
    uint64_t stamp = atomic_load_explicit(&slot->stamp, memory_order_acquire);
    uint64_t start = atomic_load_explicit(&slot->start, memory_order_acquire);
    uint64_t size = atomic_load_explicit(&slot->size, memory_order_acquire);
    *name = atomic_load_explicit(&slot->name, memory_order_acquire);
    return address - start < size && stamp >> 32 == now && stamp &&
           stamp == atomic_load_explicit(&slot->stamp, memory_order_relaxed);
}

/* Asks the driver, and fills the address's slot. */
uint64_t allocations_ask(CUcontext context, uint64_t address);

/* 0 for an address in no allocation. Memory that may have a second address, which is the host's and
 * what cuMemMap has mapped, all has one name. The hint is the caller's to keep for one argument: it
 * finds a pointer that moves within its allocation. */
static inline uint64_t allocations_name(CUcontext context, uint32_t now, uint64_t address,
                                        _Atomic uint8_t *hint)
{
    uint64_t name;
    uint8_t place = allocations_place(address);
    if (allocations_read(place, now, address, &name) ||
        allocations_read(atomic_load_explicit(hint, memory_order_relaxed), now, address, &name))
        return name;
    atomic_store_explicit(hint, place, memory_order_relaxed);
    return allocations_ask(context, address);
}

#endif
