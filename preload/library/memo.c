#include "preload/library/memo.h"

#include <errno.h>
#include <stdlib.h>

/* With over a quarter of its slots in use, a table turns too many rulings away. */
#define CROWDED_SHARE 4
#define GROWTH_BITS 2

/* If every miss displaced a ruling, launches that never repeat would push out those that do, and
 * threads would fight over the slots' cache lines. It is prime, to keep out of step with loops. */
#define MISSES_PER_EVICTION 61

static _Thread_local __attribute__((tls_model("initial-exec"))) unsigned misses;
static atomic_size_t spent; /* Bytes in the tables of all memos. */

static size_t count_words(const struct memo *memo)
{
    return IMPRINT_HEAD_WORDS + memo->footprint.value_count;
}

void memo_start(struct memo *memo, const struct rule *const *rules, size_t count)
{
    if (footprint_fill(&memo->footprint, rules, count))
        memo->stride =
            (uint16_t)round_up(MEMO_IMPRINT + count_words(memo), CACHE_LINE / sizeof(memo_word));
}

static size_t table_size(const struct memo *memo, unsigned bits)
{
    size_t slots = ((size_t)1 << bits) + MEMO_WAYS - 1;
    return sizeof(struct memo_table) + slots * memo->stride * sizeof(memo_word);
}

static void free_table(const struct memo *memo, struct memo_table *table)
{
    spent -= table_size(memo, table->bits);
    free(table);
}

void memo_clear(struct memo *memo)
{
    for (struct memo_table *table = memo->table, *former; table; table = former) {
        former = table->former;
        free_table(memo, table);
    }
}

/* The new table starts empty, and learns each ruling anew. Returns the memo's table, if any. */
static struct memo_table *grow(struct memo *memo, struct memo_table *former)
{
    unsigned bits = former ? former->bits + GROWTH_BITS : MEMO_FIRST_BITS;
    size_t size = table_size(memo, bits);
    if (bits > MEMO_LAST_BITS || (former && spent + size > MEMO_BUDGET))
        return former;
    int saved_errno = errno;
    struct memo_table *table = aligned_alloc(CACHE_LINE, size);
    if (table) {
        spent += size;
        memset(table, 0, size);
        table->bits = bits;
        table->former = former;
        if (!atomic_compare_exchange_strong(&memo->table, &former, table))
            free_table(memo, table);
    }
    errno = saved_errno;
    return memo->table;
}

static bool is_unused(const memo_word *slot)
{
    return !atomic_load_explicit(&slot[MEMO_VERSION], memory_order_relaxed);
}

static bool is_crowded(const struct memo_table *table)
{
    return table->used > (1U << table->bits) / CROWDED_SHARE;
}

static memo_word *choose_slot(struct memo *memo, const struct imprint *imprint)
{
    if (is_unused(memo->front))
        return memo->front;
    struct memo_table *table = memo->table;
    if (!table || is_crowded(table))
        table = grow(memo, table);
    if (!table)
        return NULL;
    memo_word *first = memo_place(memo, table, imprint, memo->footprint.value_count);
    for (size_t way = 0; way < MEMO_WAYS; way++) {
        if (is_unused(first + way * memo->stride)) {
            table->used++;
            return first + way * memo->stride;
        }
    }
    if (++misses % MISSES_PER_EVICTION)
        return NULL;
    return first + (size_t)(misses / MISSES_PER_EVICTION % MEMO_WAYS) * memo->stride;
}

void memo_note(struct memo *memo, const struct imprint *imprint, const struct ruling *ruling)
{
    memo_word *slot = choose_slot(memo, imprint);
    if (!slot)
        return;
    uint64_t version = atomic_load_explicit(&slot[MEMO_VERSION], memory_order_relaxed);
    if (version % 2 || !atomic_compare_exchange_strong(&slot[MEMO_VERSION], &version, version + 1))
        return;
    uint64_t words[MEMO_IMPRINT - MEMO_RULING];
    memcpy(words, ruling, sizeof words);
    for (size_t i = 0; i < MEMO_IMPRINT - MEMO_RULING; i++)
        atomic_store_explicit(&slot[MEMO_RULING + i], words[i], memory_order_release);
    for (size_t i = 0; i < count_words(memo); i++)
        atomic_store_explicit(&slot[MEMO_IMPRINT + i], imprint->words[i], memory_order_release);
    atomic_store_explicit(&slot[MEMO_VERSION], version + 2, memory_order_release);
}
