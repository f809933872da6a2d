#include "preload/library/objects/launch_cache.h"

#include <errno.h>
#include <stdlib.h>

/* With over a quarter of its slots in use, a table turns too many choices away. */
#define CROWDED_SHARE 4
#define GROWTH_BITS 2

/* If every miss displaced a choice, launches that never repeat would push out those that do, and
 * threads would fight over the slots' cache lines. It is prime, to keep out of step with loops. */
#define MISSES_PER_EVICTION 61

static _Thread_local __attribute__((tls_model("initial-exec"))) unsigned misses;
static atomic_size_t spent; /* Bytes in the tables of all launch caches. */

static size_t count_words(const struct launch_cache *cache)
{
    return LAUNCH_INPUTS_HEAD_WORDS + cache->plan.value_count;
}

void launch_cache_start(struct launch_cache *cache, const struct rule *const *rules, size_t count)
{
    if (input_plan_fill(&cache->plan, rules, count))
        cache->stride = (uint16_t)round_up(LAUNCH_CACHE_INPUTS + count_words(cache),
                                           CACHE_LINE / sizeof(launch_cache_word));
}

static size_t table_size(const struct launch_cache *cache, unsigned bits)
{
    size_t slots = ((size_t)1 << bits) + LAUNCH_CACHE_WAYS - 1;
    return sizeof(struct launch_cache_table) + slots * cache->stride * sizeof(launch_cache_word);
}

static void free_table(const struct launch_cache *cache, struct launch_cache_table *table)
{
    spent -= table_size(cache, table->bits);
    free(table);
}

void launch_cache_clear(struct launch_cache *cache)
{
    for (struct launch_cache_table *table = cache->table, *former; table; table = former) {
        former = table->former;
        free_table(cache, table);
    }
}

/* The new table starts empty, and learns each choice anew. Returns the cache's table, if any. */
static struct launch_cache_table *grow(struct launch_cache *cache,
                                       struct launch_cache_table *former)
{
    unsigned bits = former ? former->bits + GROWTH_BITS : LAUNCH_CACHE_FIRST_BITS;
    size_t size = table_size(cache, bits);
    if (bits > LAUNCH_CACHE_LAST_BITS || (former && spent + size > LAUNCH_CACHE_BUDGET))
        return former;
    int saved_errno = errno;
    struct launch_cache_table *table = aligned_alloc(CACHE_LINE, size);
    if (table) {
        spent += size;
        memset(table, 0, size);
        table->bits = bits;
        table->former = former;
        if (!atomic_compare_exchange_strong(&cache->table, &former, table))
            free_table(cache, table);
    }
    errno = saved_errno;
    return cache->table;
}

static bool is_unused(const launch_cache_word *slot)
{
    return !atomic_load_explicit(&slot[LAUNCH_CACHE_VERSION], memory_order_relaxed);
}

static bool is_crowded(const struct launch_cache_table *table)
{
    return table->used > (1U << table->bits) / CROWDED_SHARE;
}

static launch_cache_word *choose_slot(struct launch_cache *cache,
                                      const struct launch_inputs *inputs)
{
    if (is_unused(cache->front))
        return cache->front;
    struct launch_cache_table *table = cache->table;
    if (!table || is_crowded(table))
        table = grow(cache, table);
    if (!table)
        return NULL;
    launch_cache_word *first = launch_cache_place(cache, table, inputs, cache->plan.value_count);
    for (size_t way = 0; way < LAUNCH_CACHE_WAYS; way++) {
        if (is_unused(first + way * cache->stride)) {
            table->used++;
            return first + way * cache->stride;
        }
    }
    if (++misses % MISSES_PER_EVICTION)
        return NULL;
    return first + (size_t)(misses / MISSES_PER_EVICTION % LAUNCH_CACHE_WAYS) * cache->stride;
}

void launch_cache_add(struct launch_cache *cache, const struct launch_inputs *inputs,
                      const struct launch_choice *choice)
{
    launch_cache_word *slot = choose_slot(cache, inputs);
    if (!slot)
        return;
    uint64_t version = atomic_load_explicit(&slot[LAUNCH_CACHE_VERSION], memory_order_relaxed);
    if (version % 2 ||
        !atomic_compare_exchange_strong(&slot[LAUNCH_CACHE_VERSION], &version, version + 1))
        return;
    uint64_t words[LAUNCH_CACHE_INPUTS - LAUNCH_CACHE_CHOICE];
    memcpy(words, choice, sizeof words);
    for (size_t i = 0; i < LAUNCH_CACHE_INPUTS - LAUNCH_CACHE_CHOICE; i++)
        atomic_store_explicit(&slot[LAUNCH_CACHE_CHOICE + i], words[i], memory_order_release);
    for (size_t i = 0; i < count_words(cache); i++)
        atomic_store_explicit(&slot[LAUNCH_CACHE_INPUTS + i], inputs->words[i],
                              memory_order_release);
    atomic_store_explicit(&slot[LAUNCH_CACHE_VERSION], version + 2, memory_order_release);
}
