/* The user's files that a compiler may read for a source, whatever the conditions around each
 * #include. A header that is not found is the toolkit's or the system's. */
#ifndef KTUNE_CACHE_SOURCE_FILES_H
#define KTUNE_CACHE_SOURCE_FILES_H

#include "policy/base/text.h"

/* Starts as {0}. */
struct source_files {
    struct text_list definitions; /* What follows each #define. The caller may add others. */
    struct text_list paths;
    /* For each #include, the name in it, and the one of the paths that it leads to, or "". */
    struct text_list include_names;
    struct text_list include_paths;
    uint64_t hash; /* Of the contents of those that have been read. */
};

/* Adds a file by its absolute path, as if it were included. */
void source_files_add(struct source_files *files, const char *path);

/* Reads the files, and adds their headers in turn. Fails only when out of memory. */
int source_files_follow_includes(struct source_files *files, const struct text_list *directories);
void source_files_clear(struct source_files *files);

#endif
