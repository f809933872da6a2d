/* Whole files and whole writes. Each function that gives an int gives 0, or -1 with errno set. */
#ifndef KTUNE_POLICY_BASE_FILE_H
#define KTUNE_POLICY_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Bytes on the heap. A zero byte follows them, so that text and PTX can be used as they are. */
struct blob {
    char *data;
    size_t size;
};

/* Room for that many bytes, or a copy of them where `data` is not null. */
int blob_fill(struct blob *blob, const void *data, size_t size);
void blob_clear(struct blob *blob);

/* Reads a regular file, and refuses others without waiting on them. */
int file_read(const char *path, struct blob *contents);

/* Writes everything. A closed pipe or a file size limit is an error and raises no signal. */
int file_write(int descriptor, const void *data, size_t size);

/* A file that readers see whole or not at all. Where it can, it has no name until then, so that a
 * process that is killed leaves no gigabytes behind. */
struct atomic_file {
    int descriptor;
    char *name; /* Its name for the time being. */
    bool is_named;
};

/* The file needs closing either way, which abandons it unless it has been committed. */
int atomic_file_begin(struct atomic_file *file, const char *path, mode_t mode);
int atomic_file_commit(struct atomic_file *file, const char *path);
void atomic_file_close(struct atomic_file *file);

/* All three, for a header and a body. */
int file_publish(const char *path, mode_t mode, const char *header, const void *body, size_t size);

/* Makes the directory and its missing parents, with exactly that mode. */
int file_make_directories(const char *path, mode_t mode);

/* The first of two places, seen from the directory, that allows the access: X_OK, R_OK or F_OK.
 * Gives its path without links, which the caller frees, or null. */
char *file_find(const char *directory, const char *first, const char *second, int access_mode);

#endif
