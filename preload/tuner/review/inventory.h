/* The files in the cache that ktune has written. The folder is the user's choice and may hold other
 * things, so a file counts only if its name and its first bytes are ktune's. Links never count. */
#ifndef KTUNE_TUNER_REVIEW_INVENTORY_H
#define KTUNE_TUNER_REVIEW_INVENTORY_H

#include "preload/common/record.h"
#include "preload/common/text.h"

#include <sys/stat.h>

enum item_kind {
    ITEM_DECISION,
    ITEM_NOTE,
    ITEM_CODE,
    ITEM_CAPTURE,
    ITEM_WANTED_LAUNCH, /* Asks for a later launch to be captured. */
    ITEM_LOCK,
    ITEM_DRAFT, /* Being written, or left by a process that died meanwhile. */
    ITEM_KIND_COUNT,
};

struct item {
    enum item_kind kind;
    char *path;
    uint64_t folder; /* Of a rule in one version, on one GPU model. */
    uint64_t hash;   /* Of the key, or of the code. */
    struct stat status;
    json_object *record; /* Of a file that is JSON. Null if damaged or of another format. */
};

static inline bool item_is_outcome(const struct item *item)
{
    return item->kind == ITEM_DECISION || item->kind == ITEM_NOTE;
}

struct inventory {
    char *root;
    struct item *items; /* In the order of paths. */
    size_t count;
    struct text_list folders; /* Those of rules. */
    struct text_list faults;  /* What could not be read, and why. */
};

/* A cache that does not exist is empty. The inventory needs clearing either way. */
int inventory_take(struct inventory *inventory, struct error *error);
void inventory_clear(struct inventory *inventory);

/* Prints the faults to standard error, and gives the exit status that they call for. */
int inventory_complain(const struct inventory *inventory, const char *command);

#endif
