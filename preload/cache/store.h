/* Decisions, compiled winners, notes and PTX on disk. A fault of the cache is a miss and one
 * warning. */
#ifndef KTUNE_CACHE_STORE_H
#define KTUNE_CACHE_STORE_H

#include "preload/cache/cache_entry.h"

/* False for a miss. After a hit the decision needs clearing. */
bool cache_load(const struct cache_key *key, struct decision *decision);
bool cache_store(const struct cache_key *key, const struct decision *decision);

/* The code that an entry's `image` names. False where it is missing or damaged. */
bool cache_load_code(uint64_t hash, struct blob *code);

/* The appendix of a cubin that a program has compiled at run time; see image_append. */
bool cache_load_ptx(uint64_t cubin_hash, struct blob *appendix);
void cache_store_ptx(uint64_t cubin_hash, struct blob appendix);
bool cache_has_ptx(uint64_t cubin_hash);

/* Stores what a tuning came to, unless it may be an accident. */
bool cache_keep(const struct cache_key *key, const struct decision *decision);

/* Calls `visit` with each of a rule's decisions. The key's last three members are not read. */
void cache_visit(const struct cache_key *key, void (*visit)(const struct cache_entry *, void *),
                 void *argument);

/* A list of the labels that have won most lately for the kernel's other keys. */
json_object *cache_neighbours(const struct cache_key *key);

/* Notes are for people, and never serve as decisions. A key has at most one, which may tell both
 * things. Its decision ends the decline's part. Nothing is written twice, and failures are silent.
 */
void cache_note_decline(const struct cache_key *key, const char *reason);
void cache_note_graph(const struct cache_key *key);

/* Which of a key's launches is to be captured: the first, unless that has proved nothing. */
unsigned cache_wanted_launch(const struct cache_key *key);
bool cache_want_launch(const struct cache_key *key, unsigned launch);

#endif
