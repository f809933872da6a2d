/* The keys that one rule has met at one loaded kernel. Entries are only added, and found without a
 * lock. */
#ifndef KTUNE_LIBRARY_OBJECTS_KEY_TABLE_H
#define KTUNE_LIBRARY_OBJECTS_KEY_TABLE_H

#include "policy/key.h"
#include "preload/cache/decision.h"
#include "preload/capture/subkey.h"
#include "preload/library/objects/allocations.h"

#include <stdatomic.h>

struct winner;

enum key_progress {
    KEY_UNDECIDED,
    KEY_DECIDING, /* One thread is deciding; the others run the original. */
    KEY_DECIDED,
};

/* Under a rule that recompiles, a key has no decision of its own: its subkeys have. */
struct subkey_state {
    struct subkey_state *older;
    struct key_state *state;
    struct winner
        *fallback; /* Of the subkey that this one refines. It runs until this is decided. */
    unsigned refinements;
    _Atomic uint8_t hints[RECOMPILED_MAX_POINTERS]; /* For allocations_find. */
    uint8_t locations[RECOMPILED_MAX_POINTERS];     /* Of the pointers, in its first launch. */
    /* The first addresses for which the groups held in an epoch. */
    allocation_stamp checked_stamp;
    _Atomic uint64_t checked[RECOMPILED_MAX_POINTERS];
    struct subkey subkey;
};

/* Under a background rule, a decision that no launch has put to use yet. */
struct arrival {
    struct decision decision;
    bool is_new; /* It was not in the cache when the key was first met. */
};

void arrival_free(struct arrival *arrival);

struct addresses {
    size_t count;
    uint64_t items[];
};

struct key_state {
    struct key_state *next;
    struct key_table *table;
    _Atomic(struct subkey_state *) subkeys; /* The newest first. */
    bool keeps_original; /* It was tuned, and no candidate won. Read once decided. */
    atomic_int progress;
    /* Null for the original. Before the key is decided, it may be an interim one. */
    _Atomic(struct winner *) winner;
    _Atomic(struct arrival *) arrival;
    atomic_bool is_in_background; /* The tuner is at work on it. */
    _Atomic double retry_ms;      /* Until then, a background rule lets it be. */
    _Atomic double least_run_ms;  /* What its kernel must take for the cached winner to pay. */
    atomic_bool missed_cache;
    atomic_bool noted_graph;
    atomic_uint launches_to_skip; /* Before the next one is tried. */
    atomic_bool noted_obstacle;
    /* See tuning/pointer_tables.h. A thread takes either list out to use it. */
    _Atomic(struct addresses *) targets;  /* An address in each. */
    _Atomic(struct addresses *) reported; /* By the tuner, and not yet looked up. */
    atomic_size_t target_count;
    atomic_uint target_rounds;    /* How often its reports have added targets. */
    atomic_bool reported_in_vain; /* Its last one has added none. */
    /* The busy thread's: */
    unsigned attempts;
    unsigned restarts; /* As in a decision, as is the next. */
    uint64_t inputs;
    unsigned wanted_launch; /* The one to capture, or 0 until that is known. */
    int64_t words[];
};

struct key_table {
    const struct rule *rule;
    _Atomic(struct key_state *) *buckets;
    size_t mask;
    size_t word_count;
    size_t count;                           /* Under the object lock. */
    _Atomic(const struct subkey *) refined; /* The latest, whose changes new subkeys start with. */
    atomic_bool full;                       /* A key past `max_keys` has come. */
};

bool key_table_start(struct key_table *table, const struct rule *rule);
void key_table_clear(struct key_table *table);

static inline size_t key_table_bucket(const struct key_table *table, const struct key *key)
{
    return (key->hash >> 48) & table->mask;
}

static inline struct key_state *key_table_find(const struct key_table *table, const struct key *key)
{
    struct key_state *key_state =
        atomic_load_explicit(&table->buckets[key_table_bucket(table, key)], memory_order_acquire);
    while (key_state && memcmp(key_state->words, key->words, key->count * sizeof *key->words) != 0)
        key_state = key_state->next;
    return key_state;
}

/* Null when out of memory, and past `max_keys`. The first key past that sets `became_full`. */
struct key_state *key_table_add(struct key_table *table, const struct key *key, bool *became_full);

/* Adds a copy of `wanted` to the key, unless it is there. Gives null as key_table_add does. */
struct subkey_state *key_table_add_subkey(struct key_state *key_state,
                                          const struct subkey_state *wanted, bool *became_full);

static inline bool key_is_decided(const struct key_state *key_state)
{
    return atomic_load_explicit(&key_state->progress, memory_order_acquire) == KEY_DECIDED;
}

/* The word that differs most often from one key to the next. */
size_t key_table_most_varying_word(const struct key_table *table, const struct key *key);

#endif
