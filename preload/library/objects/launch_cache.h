/* What recent launches at one loaded kernel came to, by their inputs. No thread ever waits for
 * another: a slot that is being written counts as empty, and in a forked child it stays so. */
#ifndef KTUNE_LIBRARY_OBJECTS_LAUNCH_CACHE_H
#define KTUNE_LIBRARY_OBJECTS_LAUNCH_CACHE_H

#include "policy/launch_inputs.h"

#include <stdatomic.h>

#define LAUNCH_CACHE_FIRST_BITS 6
#define LAUNCH_CACHE_LAST_BITS 14
#define LAUNCH_CACHE_BUDGET ((size_t)32 << 20) /* Bytes of tables, beyond which no cache grows. */
#define LAUNCH_CACHE_WAYS 2
#define LAUNCH_CACHE_MIXER UINT64_C(0x9e3779b97f4a7c15)

struct key_state;
struct winner;

struct launch_choice {
    union {
        struct winner *winner; /* Null for the original. */
        struct key_state *key_state;
    };
    struct shape shape; /* The winner's. */
    bool fits;          /* The winner's `when` holds, and it has a shape. */
    bool has_subkeys;   /* Then there is only the key's state, and each launch finds its subkey. */
    bool is_undecided;  /* Never in the cache. */
};

/* A slot is a row of words. They are stored with release and loaded with acquire, so whoever sees a
 * new one then sees that the version has changed. */
typedef _Atomic uint64_t launch_cache_word;

enum {
    LAUNCH_CACHE_VERSION, /* 0 while the slot is unused, and odd while it is being written. */
    LAUNCH_CACHE_CHOICE,
    LAUNCH_CACHE_INPUTS = LAUNCH_CACHE_CHOICE + sizeof(struct launch_choice) / sizeof(uint64_t),
};

struct launch_cache_table {
    unsigned bits;
    atomic_uint used;
    struct launch_cache_table *former; /* Outgrown, but a thread may still be reading it. */
    _Alignas(CACHE_LINE) launch_cache_word slots[];
};

struct launch_cache {
    _Atomic(struct launch_cache_table *) table; /* Null until there is a second choice. */
    uint16_t stride; /* Words a slot, or 0 where the rules read too much. */
    struct input_plan plan;
    /* Many kernels are only ever launched in one way, and then touch no other memory. This slot
     * keeps the first of all choices. */
    launch_cache_word front[LAUNCH_CACHE_INPUTS + LAUNCH_INPUTS_MAX_WORDS];
};

/* The cache starts as zeros. */
void launch_cache_start(struct launch_cache *cache, const struct rule *const *rules, size_t count);
void launch_cache_clear(struct launch_cache *cache);

/* The choice must hold for the rest of the cache's life. It is not always kept. */
void launch_cache_add(struct launch_cache *cache, const struct launch_inputs *inputs,
                      const struct launch_choice *choice);

/* False for a launch that cannot be remembered. */
__attribute__((always_inline)) static inline bool
launch_cache_read_inputs(const struct launch_cache *cache, const struct scope *scope,
                         struct launch_inputs *inputs)
{
    return cache->stride && launch_inputs_read(&cache->plan, scope, inputs);
}

static inline bool launch_cache_word_differs(const launch_cache_word *slot,
                                             const struct launch_inputs *inputs, size_t index)
{
    return atomic_load_explicit(&slot[LAUNCH_CACHE_INPUTS + index], memory_order_acquire) !=
           inputs->words[index];
}

static inline bool launch_cache_read_slot(const launch_cache_word *slot,
                                          const struct launch_inputs *inputs, size_t value_count,
                                          struct launch_choice *choice)
{
    uint64_t version = atomic_load_explicit(&slot[LAUNCH_CACHE_VERSION], memory_order_acquire);
#pragma GCC unroll 8
    for (size_t i = 0; i < LAUNCH_INPUTS_HEAD_WORDS; i++)
        if (launch_cache_word_differs(slot, inputs, i))
            return false;
    for (size_t i = 0; i < value_count; i++)
        if (launch_cache_word_differs(slot, inputs, LAUNCH_INPUTS_HEAD_WORDS + i))
            return false;
#pragma GCC unroll 8
    for (size_t i = 0; i < LAUNCH_CACHE_INPUTS - LAUNCH_CACHE_CHOICE; i++) {
        uint64_t word = atomic_load_explicit(&slot[LAUNCH_CACHE_CHOICE + i], memory_order_acquire);
        memcpy((char *)choice + i * sizeof word, &word, sizeof word);
    }
    return version && version % 2 == 0 &&
           version == atomic_load_explicit(&slot[LAUNCH_CACHE_VERSION], memory_order_relaxed);
}

/* The first of the LAUNCH_CACHE_WAYS slots in the table that may hold these inputs. */
static inline launch_cache_word *launch_cache_place(const struct launch_cache *cache,
                                                    struct launch_cache_table *table,
                                                    const struct launch_inputs *inputs,
                                                    size_t value_count)
{
    const uint64_t *words = inputs->words;
    uint64_t hash = (words[0] + 3 * words[1] + 9 * words[2] + words[3]) * LAUNCH_CACHE_MIXER;
    for (size_t i = 0; i < value_count; i++)
        hash = (hash + words[LAUNCH_INPUTS_HEAD_WORDS + i]) * LAUNCH_CACHE_MIXER;
    return table->slots + (hash >> (64 - table->bits)) * cache->stride;
}

__attribute__((always_inline)) static inline bool
launch_cache_find(const struct launch_cache *cache, const struct launch_inputs *inputs,
                  struct launch_choice *choice)
{
    size_t value_count = cache->plan.value_count;
    if (launch_cache_read_slot(cache->front, inputs, value_count, choice))
        return true;
    struct launch_cache_table *table = atomic_load_explicit(&cache->table, memory_order_acquire);
    if (!table)
        return false;
    const launch_cache_word *slot = launch_cache_place(cache, table, inputs, value_count);
    for (size_t way = 0; way < LAUNCH_CACHE_WAYS; way++, slot += cache->stride)
        if (launch_cache_read_slot(slot, inputs, value_count, choice))
            return true;
    return false;
}

#endif
