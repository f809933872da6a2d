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

void arrival_free(struct arrival *arrival)
{
    if (arrival)
        decision_clear(&arrival->decision);
    free(arrival);
}

static void free_state(struct key_state *key_state)
{
    arrival_free(key_state->arrival);
    free(key_state->targets);
    free(key_state->reported);
    free(key_state);
}

static void free_key(struct key_state *key_state)
{
    for (struct subkey_state *subkey = key_state->subkeys, *older; subkey; subkey = older) {
        older = subkey->older;
        free_state(subkey->state);
        free(subkey);
    }
    free_state(key_state);
}

void key_table_clear(struct key_table *table)
{
    for (size_t i = 0; table->buckets && i <= table->mask; i++) {
        for (struct key_state *key_state = table->buckets[i], *next; key_state; key_state = next) {
            next = key_state->next;
            free_key(key_state);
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

static struct key_state *key_state_new(struct key_table *table, const int64_t *words)
{
    size_t size = table->word_count * sizeof *words;
    struct key_state *key_state = calloc(1, sizeof *key_state + size);
    if (key_state) {
        key_state->table = table;
        memcpy(key_state->words, words, size);
    }
    return key_state;
}

static struct key_state *insert(struct key_table *table, const struct key *key)
{
    table->word_count = key->count;
    struct key_state *key_state = key_state_new(table, key->words);
    if (!key_state)
        return NULL;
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

/* A key's first subkey counts as the key. */
static struct subkey_state *insert_subkey(struct key_state *key_state,
                                          const struct subkey_state *wanted)
{
    struct subkey_state *added = calloc(1, sizeof *added);
    struct key_state *state = added ? key_state_new(key_state->table, key_state->words) : NULL;
    if (!state) {
        free(added);
        return NULL;
    }
    *added = *wanted;
    added->older = key_state->subkeys;
    added->state = state;
    key_state->table->count += added->older != NULL;
    if (added->refinements)
        key_state->table->refined = &added->subkey;
    key_state->subkeys = added;
    return added;
}

struct subkey_state *key_table_add_subkey(struct key_state *key_state,
                                          const struct subkey_state *wanted, bool *became_full)
{
    struct key_table *table = key_state->table;
    if (key_state->subkeys && atomic_load_explicit(&table->full, memory_order_relaxed))
        return NULL;
    int saved_errno = errno;
    object_lock();
    struct subkey_state *found = key_state->subkeys;
    while (found && !subkey_equals(&found->subkey, &wanted->subkey))
        found = found->older;
    bool is_past = !found && key_state->subkeys && table->count >= table->rule->max_keys;
    if (!found && !is_past)
        found = insert_subkey(key_state, wanted);
    object_unlock();
    *became_full = is_past && !atomic_exchange(&table->full, true);
    errno = saved_errno;
    return found;
}
