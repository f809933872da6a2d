/* The lock, the memory and the lifetime that the records of contexts, modules and kernels share. */
#ifndef KTUNE_LIBRARY_CORE_OBJECT_LOCK_H
#define KTUNE_LIBRARY_CORE_OBJECT_LOCK_H

#include <stdbool.h>
#include <stddef.h>

/* Starts with only its size. Its memory is used again, but never given back. */
struct pool {
    size_t size;
    struct spare *spares; /* Under the object lock, which callers do not hold. */
};

/* A record of zeros that starts a cache line, or null when out of memory. */
void *pool_take(struct pool *pool);
void pool_give(struct pool *pool, void *record);

void object_lock_start(void);

/* Guards the tables and lists of all records. Never held across a call to the driver or loader. */
void object_lock(void);
void object_unlock(void);

/* False if it stays taken for a second, as it does where a signal has interrupted its holder. */
bool object_lock_comes_free(void);

/* Between these two no record is freed, even if another thread unloads its module. A launch that
 * stays on the fast path goes without: it may not race the unloading of its own kernel. */
void objects_pin(void);
void objects_unpin(void);

/* The first member of each record. */
struct retired {
    struct retired *next;
    void (*release)(struct retired *);
};

/* Frees a record that nothing leads to any more, once no thread has them pinned. The caller has,
 * and holds the lock. */
void object_retire(struct retired *record, void (*release)(struct retired *));

#endif
