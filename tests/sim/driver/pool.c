#include "tests/sim/driver/pool.h"

#include <stdint.h>
#include <string.h>

static size_t offset_of(const struct sim_pool *pool, const void *item)
{
    return (uintptr_t)item - (uintptr_t)pool->items;
}

void *sim_pool_take(struct sim_pool *pool)
{
    bool *live = memchr(pool->live, false, pool->capacity);
    if (!live)
        return NULL;
    *live = true;
    size_t slot = (size_t)(live - pool->live);
    if (slot == pool->used)
        pool->used++;
    return memset(pool->items + slot * pool->item_size, 0, pool->item_size);
}

void sim_pool_give_back(struct sim_pool *pool, void *item)
{
    pool->live[offset_of(pool, item) / pool->item_size] = false;
}

bool sim_pool_holds(const struct sim_pool *pool, const void *item)
{
    size_t offset = offset_of(pool, item), slot = offset / pool->item_size;
    return item && offset % pool->item_size == 0 && slot < pool->used && pool->live[slot];
}

void *sim_pool_next(const struct sim_pool *pool, const void *item)
{
    size_t slot = item ? offset_of(pool, item) / pool->item_size + 1 : 0;
    for (; slot < pool->used; slot++)
        if (pool->live[slot])
            return pool->items + slot * pool->item_size;
    return NULL;
}
