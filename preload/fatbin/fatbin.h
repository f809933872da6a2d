/* The container in which nvcc stores cubins, PTX and LTO-IR for several targets. */
#ifndef KTUNE_FATBIN_FATBIN_H
#define KTUNE_FATBIN_FATBIN_H

#include "policy/base/error.h"
#include "policy/base/file.h"
#include "preload/fatbin/span.h"
#include "preload/fatbin/target.h"

#define FATBIN_START "\x50\xed\x55\xba"

enum fatbin_kind {
    FATBIN_PTX = 1,
    FATBIN_CUBIN = 2,
    FATBIN_LTO_IR = 8,
};

struct fatbin_entry {
    unsigned kind;
    struct target target;
    uint64_t flags;
    struct span options; /* For ptxas. Only PTX has them. */
    struct span stored;
    uint64_t expanded_size;
};

/* Moves one fatbin out of `rest` and gives its entries. False unless all of them are whole. */
bool fatbin_take(struct span *rest, struct span *entries);

/* Moves the first entry out. False at the end. */
bool fatbin_take_entry(struct span *entries, struct fatbin_entry *entry);

/* Counts the entries of a kind that suit `gpu` best, and gives one. Their targets are no more
 * specific than its kind. */
size_t fatbin_choose(struct span entries, enum fatbin_kind kind, struct target gpu,
                     struct fatbin_entry *chosen);

/* Counts the entries of a kind for exactly that target, and gives one. */
size_t fatbin_find(struct span entries, enum fatbin_kind kind, struct target target,
                   struct fatbin_entry *found);

bool fatbin_is_compressed(const struct fatbin_entry *entry);

/* Allocates the entry's expanded size, which the caller has to find acceptable first. */
int fatbin_expand(const struct fatbin_entry *entry, struct blob *contents, struct error *error);

#endif
