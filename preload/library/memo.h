/* What recent launches at one site came to, by their imprints. No thread ever waits for another:
 * a slot that is being written counts as empty, and in a forked child it stays so. */
#ifndef KTUNE_LIBRARY_MEMO_H
#define KTUNE_LIBRARY_MEMO_H

#include "policy/footprint.h"
#include "policy/rounding.h"

#include <stdatomic.h>

#define MEMO_FIRST_BITS 6
#define MEMO_LAST_BITS 14
#define MEMO_BUDGET ((size_t)32 << 20) /* Bytes of tables, beyond which no memo grows. */
#define MEMO_WAYS 2
#define MEMO_MIXER UINT64_C(0x9e3779b97f4a7c15)

struct ruling {
    struct winner *winner; /* Null for the original. */
    struct shape shape;    /* The winner's. */
    bool fits;             /* The winner's `when` holds, and it has a shape. */
};

/* A slot is a row of words. They are stored with release and loaded with acquire, so whoever sees a
 * new one then sees that the version has changed. */
typedef _Atomic uint64_t memo_word;

enum {
    MEMO_VERSION, /* 0 while the slot is unused, and odd while it is being written. */
    MEMO_RULING,
    MEMO_IMPRINT = MEMO_RULING + sizeof(struct ruling) / sizeof(uint64_t),
};

struct memo_table {
    unsigned bits;
    atomic_uint used;
    struct memo_table *former; /* Outgrown, but a thread may still be reading it. */
    _Alignas(CACHE_LINE) memo_word slots[];
};

struct memo {
    _Atomic(struct memo_table *) table; /* Null until there is a second ruling. */
    uint16_t stride;                    /* Words a slot, or 0 where the rules read too much. */
    struct footprint footprint;
    /* Many kernels are only ever launched in one way, and then touch no other memory. This slot
     * keeps the first of all rulings. */
    memo_word front[MEMO_IMPRINT + IMPRINT_MAX_WORDS];
};

/* The memo starts as zeros. */
void memo_start(struct memo *memo, const struct rule *const *rules, size_t count);
void memo_clear(struct memo *memo);

/* The ruling must hold for the rest of the memo's life. It is not always kept. */
void memo_note(struct memo *memo, const struct imprint *imprint, const struct ruling *ruling);

/* False for a launch that cannot be remembered. */
__attribute__((always_inline)) static inline bool
memo_take_imprint(const struct memo *memo, const struct scope *scope, struct imprint *imprint)
{
    return memo->stride && footprint_read(&memo->footprint, scope, imprint);
}

static inline bool memo_word_differs(const memo_word *slot, const struct imprint *imprint,
                                     size_t index)
{
    return atomic_load_explicit(&slot[MEMO_IMPRINT + index], memory_order_acquire) !=
           imprint->words[index];
}

static inline bool memo_read_slot(const memo_word *slot, const struct imprint *imprint,
                                  size_t value_count, struct ruling *ruling)
{
    uint64_t version = atomic_load_explicit(&slot[MEMO_VERSION], memory_order_acquire);
#pragma GCC unroll 8
    for (size_t i = 0; i < IMPRINT_HEAD_WORDS; i++)
        if (memo_word_differs(slot, imprint, i))
            return false;
    for (size_t i = 0; i < value_count; i++)
        if (memo_word_differs(slot, imprint, IMPRINT_HEAD_WORDS + i))
            return false;
#pragma GCC unroll 8
    for (size_t i = 0; i < MEMO_IMPRINT - MEMO_RULING; i++) {
        uint64_t word = atomic_load_explicit(&slot[MEMO_RULING + i], memory_order_acquire);
        memcpy((char *)ruling + i * sizeof word, &word, sizeof word);
    }
    return version && version % 2 == 0 &&
           version == atomic_load_explicit(&slot[MEMO_VERSION], memory_order_relaxed);
}

/* The first of the MEMO_WAYS slots in the table that may hold the imprint. */
static inline memo_word *memo_place(const struct memo *memo, struct memo_table *table,
                                    const struct imprint *imprint, size_t value_count)
{
    const uint64_t *words = imprint->words;
    uint64_t hash = (words[0] + 3 * words[1] + 9 * words[2] + words[3]) * MEMO_MIXER;
    for (size_t i = 0; i < value_count; i++)
        hash = (hash + words[IMPRINT_HEAD_WORDS + i]) * MEMO_MIXER;
    return table->slots + (hash >> (64 - table->bits)) * memo->stride;
}

__attribute__((always_inline)) static inline bool
memo_recall(const struct memo *memo, const struct imprint *imprint, struct ruling *ruling)
{
    size_t value_count = memo->footprint.value_count;
    if (memo_read_slot(memo->front, imprint, value_count, ruling))
        return true;
    struct memo_table *table = atomic_load_explicit(&memo->table, memory_order_acquire);
    if (!table)
        return false;
    const memo_word *slot = memo_place(memo, table, imprint, value_count);
    for (size_t way = 0; way < MEMO_WAYS; way++, slot += memo->stride)
        if (memo_read_slot(slot, imprint, value_count, ruling))
            return true;
    return false;
}

#endif
