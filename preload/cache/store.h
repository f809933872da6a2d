/* Decisions and compiled winners on disk. A fault of the cache is a miss and one warning. */
#ifndef KTUNE_CACHE_STORE_H
#define KTUNE_CACHE_STORE_H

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

/* What the folder of a rule's decisions is called. The key's last three members are not read. */
uint64_t cache_folder(const struct cache_key *key, bool deterministic);

/* False for a miss. The message holds the decision, and the winner's image if it has one. */
bool cache_load(const struct cache_key *key, struct message *decision);
bool cache_store(const struct cache_key *key, const struct message *decision);

/* Covers what decides the launches, so that damage cannot name a candidate that was never tried. */
uint64_t cache_checksum(json_object *record);

/* Stores what a tuning came to, unless it may be an accident. */
bool cache_keep(const struct cache_key *key, const struct message *decision);

/* Notes are for people, and never serve as decisions. A key has at most one, which may tell both
 * things. Its decision ends the decline's part. Nothing is written twice, and failures are silent.
 */
void cache_note_decline(const struct cache_key *key, const char *reason);
void cache_note_graph(const struct cache_key *key);

/* A new record of what the key stands for, and of the time. */
json_object *cache_describe(const struct cache_key *key);

/* Calls `visit` with each of a rule's decisions. The key's last three members are not read. */
void cache_visit(const struct cache_key *key, void (*visit)(const struct message *, void *),
                 void *argument);

#define CACHE_CAPTURE_SUFFIX ".capture"

/* Both are null where there is no cache, and the caller frees them. A capture's name does not
 * depend on the variants' sources or on deterministic mode. */
char *cache_captures_directory(void);
char *cache_capture_path(const struct cache_key *key);

/* Makes that directory, or fails with errno set. */
int cache_prepare_captures(void);

/* Which of a key's launches is to be captured: the first, unless that has proved nothing. */
unsigned cache_wanted_launch(const struct cache_key *key);
bool cache_want_launch(const struct cache_key *key, unsigned launch);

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
