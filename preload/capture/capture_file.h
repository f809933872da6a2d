/* A capture on disk:
 *   a line        "ktune capture 1", with the format's version
 *   four words    the sizes of the next three parts, and a checksum of those sizes and the record
 *   record        JSON; see below
 *   image         the module's
 *   memory        the snapshot
 *   a word        the checksum of the image and the memory
 * Words have 64 bits and are little-endian. The record is a cache entry, with also
 *   capture           the manifest
 *   policies, base    the list of policies, and the directory that it is relative to. */
#ifndef KTUNE_CAPTURE_CAPTURE_FILE_H
#define KTUNE_CAPTURE_CAPTURE_FILE_H

#include "preload/cache/cache_entry.h"

#define CAPTURE_FILE_FORMAT 1

/* Moves a piece of the memory, which may be far larger than the host's. */
struct memory_transfer {
    int (*move)(void *argument, uint64_t offset, void *bytes, size_t size, struct error *error);
    void *argument;
};

struct capture_file {
    int descriptor;
    json_object *record;
    struct cache_entry entry;
    struct blob image; /* Once it is verified. */
    uint64_t image_size;
    uint64_t memory_offset;
    uint64_t memory_size;
};

/* The file is for its owner alone, and appears whole or not at all. */
int capture_file_write(const char *path, json_object *record, const struct blob *image,
                       uint64_t memory_size, struct memory_transfer source, struct error *error);

/* Reads the record, and checks that and the file's length. The file needs closing either way. */
int capture_file_open(struct capture_file *file, const char *path, struct error *error);

/* Reads the image, and checks that and the memory. */
int capture_file_verify(struct capture_file *file, struct error *error);

/* Needs only the descriptor and the memory's place. */
int capture_file_read_memory(const struct capture_file *file, struct memory_transfer sink,
                             struct error *error);

void capture_file_close(struct capture_file *file);

#endif
