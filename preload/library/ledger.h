/* The keys that one rule has met at one site. Entries are only added, and found without a lock. */
#ifndef KTUNE_LIBRARY_LEDGER_H
#define KTUNE_LIBRARY_LEDGER_H

#include "policy/key.h"
#include "preload/common/cache.h"

#include <stdatomic.h>

struct site;

enum entry_state {
    ENTRY_OPEN,
    ENTRY_BUSY, /* One thread is deciding; the others run the original. */
    ENTRY_SETTLED,
};

struct entry {
    struct entry *next;
    atomic_int state;
    struct winner *winner; /* Read once settled. Null for the original. */
    struct ledger *ledger;
    atomic_bool noted_graph;
    /* The busy thread's: */
    unsigned attempts;
    unsigned launches_to_skip;
    unsigned wanted_launch; /* The one to capture, or 0 until that is known. */
    bool missed_cache;
    int64_t words[];
};

struct ledger {
    const struct rule *rule;
    _Atomic(struct entry *) *buckets;
    size_t mask;
    size_t count;                      /* Under the registry's lock. */
    atomic_bool full;                  /* A key past `max_keys` has come. */
    _Atomic(const struct site *) site; /* Known from the first sight of a key on. */
};

bool ledger_start(struct ledger *ledger, const struct rule *rule);
void ledger_clear(struct ledger *ledger);

static inline size_t ledger_bucket(const struct ledger *ledger, const struct key *key)
{
    return (key->hash >> 48) & ledger->mask;
}

static inline struct entry *ledger_find(const struct ledger *ledger, const struct key *key)
{
    struct entry *entry =
        atomic_load_explicit(&ledger->buckets[ledger_bucket(ledger, key)], memory_order_acquire);
    while (entry && memcmp(entry->words, key->words, key->count * sizeof *key->words) != 0)
        entry = entry->next;
    return entry;
}

/* Null past `max_keys`, which is reported once, and when out of memory. */
struct entry *ledger_add(struct ledger *ledger, const struct key *key);

/* Fills in what a key's text stands for at a site. False if the cache cannot keep that key. */
bool ledger_cache_key(const struct site *site, const struct rule *rule, const char *text,
                      struct cache_key *key);

#endif
