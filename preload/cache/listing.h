/* The files in the cache that ktune has written. The folder is the user's choice and may hold other
 * things, so a file counts only if its name and its first bytes are ktune's. Links never count. */
#ifndef KTUNE_CACHE_LISTING_H
#define KTUNE_CACHE_LISTING_H

#include "preload/cache/cache_entry.h"
#include "preload/cache/usage.h"

#include <sys/stat.h>

struct cache_file {
    enum cache_file_kind kind;
    char *path;
    uint64_t folder; /* Of a rule in one version, on one GPU model. */
    uint64_t hash;   /* Of the key, the code or the program. */
    struct stat status;
    struct cache_entry entry;   /* Of a decision, a note or a wanted launch. */
    struct program_usage usage; /* Of a usage file. */
};

static inline bool cache_file_is_decision_or_note(const struct cache_file *file)
{
    return file->kind == CACHE_FILE_DECISION || file->kind == CACHE_FILE_NOTE;
}

struct cache_listing {
    char *root;
    struct cache_file *files; /* In the order of paths. */
    size_t count;
    struct text_list folders; /* Those of rules. */
    struct text_list faults;  /* What could not be read, and why. */
};

/* A cache that does not exist is empty. The listing needs clearing either way. */
int cache_listing_read(struct cache_listing *listing, struct error *error);
void cache_listing_clear(struct cache_listing *listing);

/* The bytes of the files that have ktune's names. It opens none of them. */
uint64_t cache_size(const char *root);

/* Prints the faults to standard error, and gives the exit status that they call for. */
int cache_listing_complain(const struct cache_listing *listing, const char *command);

#endif
