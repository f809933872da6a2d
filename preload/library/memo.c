#include "preload/library/memo.h"

#include "policy/rounding.h"

#include <stdlib.h>

#define SLOT_COUNT ((1 << MEMO_BITS) + MEMO_WAYS - 1)

/* If every miss displaced a ruling, launches that never repeat would push out those that do, and
 * threads would fight over the slots' cache lines. It is prime, to keep out of step with loops. */
#define MISSES_PER_EVICTION 61

static _Thread_local __attribute__((tls_model("initial-exec"))) unsigned misses;

static size_t count_words(const struct memo *memo)
{
    return IMPRINT_HEAD_WORDS + memo->footprint.value_count;
}

bool memo_start(struct memo *memo, const struct rule *const *rules, size_t count)
{
    if (!footprint_fill(&memo->footprint, rules, count))
        return true;
    size_t slot_size = round_up((MEMO_IMPRINT + count_words(memo)) * sizeof(memo_word), CACHE_LINE);
    size_t size = SLOT_COUNT * slot_size;
    memo->stride = (uint16_t)(slot_size / sizeof(memo_word));
    void *table = aligned_alloc(CACHE_LINE, size);
    if (!table)
        return false;
    memo->table = memset(table, 0, size);
    return true;
}

void memo_clear(struct memo *memo)
{
    free(memo->table);
}

static bool is_unused(const memo_word *slot)
{
    return !atomic_load_explicit(&slot[MEMO_VERSION], memory_order_relaxed);
}

static memo_word *choose_slot(struct memo *memo, const struct imprint *imprint)
{
    if (is_unused(memo->front))
        return memo->front;
    memo_word *first = memo_place(memo, imprint, memo->footprint.value_count);
    for (size_t way = 0; way < MEMO_WAYS; way++)
        if (is_unused(first + way * memo->stride))
            return first + way * memo->stride;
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
