/* Decisions and compiled winners on disk. A fault of the cache is a miss and one warning. */
#ifndef KTUNE_COMMON_CACHE_H
#define KTUNE_COMMON_CACHE_H

#include "policy/policy.h"
#include "preload/common/channel.h"

#define CACHE_FORMAT 1

/* All that a decision belongs to, beside deterministic mode. */
struct cache_key {
    const char *gpu; /* Its model and SM count, and the driver's version. */
    const struct rule *rule;
    uint64_t sources;
    const char *symbol;
    uint64_t code;
    const char *key;
};

/* False for a miss. The message holds the decision, and the winner's image if it has one. */
bool cache_load(const struct cache_key *key, struct message *decision);
bool cache_store(const struct cache_key *key, const struct message *decision);

/* Calls `visit` with each of a rule's decisions. The key's last three members are not read. */
void cache_visit(const struct cache_key *key, void (*visit)(const struct message *, void *),
                 void *argument);

/* Lets one process tune a key. It ends with that process. */
struct cache_lock {
    int descriptor; /* -1 where the cache cannot have locks: then everybody holds it. */
    char *path;
};

void cache_lock_open(struct cache_lock *lock, const struct cache_key *key);
bool cache_lock_try(const struct cache_lock *lock);

/* Once the key is decided nobody needs the lock's file. */
void cache_lock_close(struct cache_lock *lock, bool decided);

#endif
