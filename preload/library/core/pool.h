/* Records of one size that lie side by side. A launch reads one record of each of a few kinds, and
 * with those of many kernels scattered over the heap, each would cost it a page walk. */
#ifndef KTUNE_LIBRARY_CORE_POOL_H
#define KTUNE_LIBRARY_CORE_POOL_H

#include <stddef.h>

/* Starts with only its size. Its memory is used again, but never given back. */
struct pool {
    size_t size;
    struct spare *spares; /* Under the registry's lock, which callers do not hold. */
};

/* A record of zeros that starts a cache line, or null when out of memory. */
void *pool_take(struct pool *pool);
void pool_give(struct pool *pool, void *record);

#endif
