/* Fixed tables of the objects behind handles. A stale or foreign handle is recognised, and the
 * lowest free slot is taken first, so handles come back as they do on a GPU. */
#ifndef KTUNE_SIM_POOL_H
#define KTUNE_SIM_POOL_H

#include <stdbool.h>
#include <stddef.h>

struct sim_pool {
    char *items;
    bool *live;
    size_t item_size, capacity;
    /* No slot at or past this one has ever been taken. */
    size_t used;
};

#define SIM_POOL(name, type, count)                                                                \
    static type name##_items[count];                                                               \
    static bool name##_live[count];                                                                \
    static struct sim_pool name = {(char *)name##_items, name##_live, sizeof(type), count, 0}

/* A zeroed item, or NULL when the table is full. */
void *sim_pool_take(struct sim_pool *pool);
void sim_pool_give_back(struct sim_pool *pool, void *item);
bool sim_pool_holds(const struct sim_pool *pool, const void *item);
/* The first live item after the given one, which may be NULL or have been given back. */
void *sim_pool_next(const struct sim_pool *pool, const void *item);

#endif
