/* A key's file in the cache, or the head of a capture's: what the key stands for, and what is known
 * of it. */
#ifndef KTUNE_CACHE_CACHE_ENTRY_H
#define KTUNE_CACHE_CACHE_ENTRY_H

#include "preload/cache/cache_paths.h"
#include "preload/cache/decision.h"

#define CACHE_FORMAT 1

struct cache_entry {
    const char *rule; /* Null, like all else, for a file that is damaged or of another format. */
    const char *policy;
    const char *gpu;
    const char *symbol;
    uint64_t code;
    const char *key;
    bool deterministic;
    int64_t time_s;
    bool graph_launches; /* Of a note: launches went into a graph before the decision. */
    int64_t launch;      /* Which of the key's launches is captured, or is wanted. */
    uint64_t image;      /* The hash of the winner's code, or 0. */
    struct decision decision;
    bool has_other_format;
    bool is_altered; /* Its checksum does not hold. */
};

/* What the key stands for, and the time. It needs no clearing. */
struct cache_entry cache_entry_of(const struct cache_key *key);

/* A new record, without the members that are for the cache alone unless `to_store`. */
json_object *cache_entry_write(const struct cache_entry *entry, bool to_store);
bool cache_entry_save(const struct cache_entry *entry, char *path);

/* Takes the record over. The entry needs clearing afterwards, also where the file cannot be read,
 * which gives -1 with errno set. */
void cache_entry_read(struct cache_entry *entry, json_object *record);
int cache_entry_load(struct cache_entry *entry, const char *path);
void cache_entry_clear(struct cache_entry *entry);

/* Covers what decides the launches, so that damage cannot name a candidate that was never tried. */
uint64_t cache_checksum(json_object *record);

#endif
