/* Which allocation an address lies in, and where that is, remembered until the application
 * allocates or frees. */
#ifndef KTUNE_LIBRARY_OBJECTS_ALLOCATIONS_H
#define KTUNE_LIBRARY_OBJECTS_ALLOCATIONS_H

#include "preload/library/objects/context.h"

#define ALLOCATION_SLOTS 256

enum location {
    LOCATION_NONE, /* The address is in no allocation. */
    LOCATION_HOST,
    LOCATION_MANAGED,
    LOCATION_FIRST_GPU, /* Each further GPU has the next number. */
};

/* One word: its location in the highest byte, and its name in the others. Memory that may have a
 * second address, which is the host's and what cuMemMap has mapped, all has one name. */
typedef uint64_t allocation_word;

#define ALLOCATION_NAME_BITS 56

static inline uint64_t allocation_name(allocation_word allocation)
{
    return allocation & ((UINT64_C(1) << ALLOCATION_NAME_BITS) - 1);
}

static inline unsigned allocation_location(allocation_word allocation)
{
    return (unsigned)(allocation >> ALLOCATION_NAME_BITS);
}

/* For one that is not the launch's own GPU. */
static inline const char *allocation_location_name(unsigned location)
{
    return location == LOCATION_HOST      ? "pinned host memory"
           : location == LOCATION_MANAGED ? "managed memory"
                                          : "another GPU's memory";
}

/* Dates what is remembered about allocations. It has the epoch in its high half, and is 0 during a
 * write. A reader loads it before and after the data. */
typedef _Atomic uint64_t allocation_stamp;

static inline bool allocations_stamp_is_current(uint64_t stamp, uint32_t now)
{
    return stamp >> 32 == now && stamp;
}

/* No thread waits for another: one that finds a writer at work gets false, and remembers nothing.
 */
bool allocations_begin_write(allocation_stamp *stamp);
void allocations_end_write(allocation_stamp *stamp, uint32_t now);

struct allocation_slot {
    allocation_stamp stamp;
    _Atomic uint64_t start;
    _Atomic uint64_t size;
    _Atomic allocation_word allocation;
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

static inline bool allocations_read(uint8_t place, uint32_t now, uint64_t address,
                                    allocation_word *allocation)
{
    const struct allocation_slot *slot = &allocation_slots[place];
    uint64_t stamp = atomic_load_explicit(&slot->stamp, memory_order_acquire);
    uint64_t start = atomic_load_explicit(&slot->start, memory_order_acquire);
    uint64_t size = atomic_load_explicit(&slot->size, memory_order_acquire);
    *allocation = atomic_load_explicit(&slot->allocation, memory_order_acquire);
    return address - start < size && allocations_stamp_is_current(stamp, now) &&
           stamp == atomic_load_explicit(&slot->stamp, memory_order_relaxed);
}

/* Asks the driver, in the current context. 0 for an address in no allocation. */
allocation_word allocations_describe(uint64_t address, uint64_t *start, uint64_t *size);

/* The same in any context, and fills the address's slot. */
allocation_word allocations_ask(CUcontext context, uint64_t address);

/* The hint is the caller's to keep for one argument: it finds a pointer that moves within its
 * allocation. */
static inline allocation_word allocations_find(CUcontext context, uint32_t now, uint64_t address,
                                               _Atomic uint8_t *hint)
{
    allocation_word found;
    uint8_t place = allocations_place(address);
    if (allocations_read(place, now, address, &found) ||
        allocations_read(atomic_load_explicit(hint, memory_order_relaxed), now, address, &found))
        return found;
    atomic_store_explicit(hint, place, memory_order_relaxed);
    return allocations_ask(context, address);
}

static inline allocation_word allocations_find_once(CUcontext context, uint64_t address)
{
    _Atomic uint8_t hint = 0;
    return allocations_find(context, allocations_now(), address, &hint);
}

#endif
