/* Where the cache's files are, what they are called, and how they are written and locked. */
#ifndef KTUNE_CACHE_CACHE_PATHS_H
#define KTUNE_CACHE_CACHE_PATHS_H

#include "policy/policy.h"

/* Checks the cache's folder and those inside. One that does not exist yet passes. */
int cache_check_permissions(const char *root, struct error *error);

bool cache_anyone_can_write(const char *path);

/* All that a decision belongs to, beside deterministic mode. */
struct cache_key {
    const char *gpu; /* Its model and SM count, and the driver's version. */
    const struct rule *rule;
    uint64_t sources;
    const char *symbol;
    uint64_t code;
    const char *key;
};

enum cache_file_kind {
    CACHE_FILE_DECISION,
    CACHE_FILE_NOTE,
    CACHE_FILE_CODE,
    CACHE_FILE_CAPTURE,
    CACHE_FILE_WANTED_LAUNCH, /* Asks for a later launch to be captured. */
    CACHE_FILE_LOCK,
    CACHE_FILE_USAGE,
    CACHE_FILE_GPU_LOCK,
    CACHE_FILE_PTX,
    CACHE_FILE_PARTIAL, /* Being written, or left by a process that died meanwhile. */
    CACHE_FILE_KIND_COUNT,
};

/* A file's name is a hash and the ending. Each rule has a folder of its own inside "decisions". */
struct cache_file_form {
    const char *folder;
    const char *ending;
    const char *start; /* Its first bytes. */
};

extern const struct cache_file_form cache_file_forms[CACHE_FILE_PARTIAL];

/* Null where there is no cache to use, as are the paths below, which the caller frees. */
const char *cache_root(void);

/* Takes another process's cache_root, in place of the options. It comes before any other call. */
void cache_use_root(const char *path);

/* What the folder of a rule's decisions is called. The key's last three members are not read. */
uint64_t cache_folder(const struct cache_key *key, bool deterministic);
char *cache_directory(const struct cache_key *key, enum cache_file_kind kind);

/* A capture's name does not depend on the variants' sources or on deterministic mode. */
char *cache_path(const struct cache_key *key, enum cache_file_kind kind);
char *cache_code_path(uint64_t hash);
char *cache_ptx_path(uint64_t cubin_hash);
char *cache_usage_path(uint64_t hash);

/* Both fail with errno set, also for a null path. */
bool cache_make_parent(char *path);
bool cache_write(char *path, const char *header, const void *body, size_t size);

/* Lets one process tune a key. It ends with that process. */
struct cache_lock {
    int descriptor; /* -1 where the cache cannot have locks: then everybody holds it. */
    char *path;
};

void cache_lock_open(struct cache_lock *lock, const struct cache_key *key);
bool cache_lock_try(const struct cache_lock *lock);

/* Each GPU has a lock too, for the one background job that it may have. The lock takes the path
 * over. */
char *cache_gpu_lock_path(const void *uuid, size_t size);
void cache_lock_open_path(struct cache_lock *lock, char *path);

/* Asks the lock's holder to stop, which notices that by a change in the time of the last asking. */
void cache_lock_ask(const struct cache_lock *lock);
int64_t cache_lock_asked_ns(int descriptor);

/* Once the key is decided nobody needs the lock's file. */
void cache_lock_close(struct cache_lock *lock, bool decided);

#endif
