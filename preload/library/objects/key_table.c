#include "preload/library/objects/key_table.h"

#include "preload/library/core/object_lock.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_BUCKETS 4096

bool key_table_start(struct key_table *table, const struct rule *rule)
{
    size_t count = 1;
    while (count < rule->max_keys && count < MAX_BUCKETS)
        count *= 2;
    table->rule = rule;
    table->mask = count - 1;
    table->buckets = calloc(count, sizeof *table->buckets);
    return table->buckets != NULL;
}

void key_table_clear(struct key_table *table)
{
    for (size_t i = 0; table->buckets && i <= table->mask; i++) {
        for (struct key_state *key_state = table->buckets[i], *next; key_state; key_state = next) {
            next = key_state->next;
            free(key_state);
        }
    }
    free(table->buckets);
}

size_t key_table_most_varying_word(const struct key_table *table, const struct key *key)
{
    size_t best = 0;
    size_t most = 0;
    for (size_t word = 0; word < key->count; word++) {
        size_t changes = 0;
        int64_t last = key->words[word];
        for (size_t i = 0; i <= table->mask; i++) {
            for (const struct key_state *key_state = table->buckets[i]; key_state;
                 key_state = key_state->next) {
                changes += key_state->words[word] != last;
                last = key_state->words[word];
            }
        }
        if (changes > most) {
            most = changes;
            best = word;
        }
    }
    return best;
}

static struct key_state *insert(struct key_table *table, const struct key *key)
{
    size_t size = key->count * sizeof *key->words;
    struct key_state *key_state = calloc(1, sizeof *key_state + size);
    if (!key_state)
        return NULL;
    memcpy(key_state->words, key->words, size);
    _Atomic(struct key_state *) *bucket = &table->buckets[key_table_bucket(table, key)];
    key_state->next = *bucket;
    *bucket = key_state;
    table->count++;
    return key_state;
}

struct key_state *key_table_add(struct key_table *table, const struct key *key, bool *became_full)
{
    if (atomic_load_explicit(&table->full, memory_order_relaxed))
        return NULL;
    int saved_errno = errno;
    object_lock();
    struct key_state *key_state = key_table_find(table, key);
    bool is_past = !key_state && table->count >= table->rule->max_keys;
    if (!key_state && !is_past)
        key_state = insert(table, key);
    object_unlock();
    *became_full = is_past && !atomic_exchange(&table->full, true);
    errno = saved_errno;
    return key_state;
}
