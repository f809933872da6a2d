/* The code that a module was loaded from, kept so that the tuner can load it too. */
#ifndef KTUNE_LIBRARY_OBJECTS_IMAGE_H
#define KTUNE_LIBRARY_OBJECTS_IMAGE_H

#include "policy/base/file.h"
#include "preload/cuda/settings.h"

#include <stdbool.h>
#include <stdint.h>

enum image_home {
    IMAGE_COPIED,
    IMAGE_PRESERVED, /* The application has promised to keep it. */
    IMAGE_IN_OBJECT, /* In the constant data of a loaded program or library. */
};

/* Starts as {0}, and stays so when the code cannot be kept. */
struct image {
    struct blob bytes;
    enum image_home home;
    struct image_objects *objects; /* Null unless the code was linked on the device. */
    const void *loader;            /* Null, or the code that called the driver to load it. */
    struct blob *_Atomic appended; /* Null until a cubin's PTX is sought. Empty without any. */
    struct settings jit_options;
    const char *obstacle; /* Null, or why the tuner cannot load the same code. */
};

/* Takes what the driver has just accepted: a fatbin or its wrapper, an ELF file, or PTX. */
void image_keep(struct image *image, const void *code, bool preserved);
void image_keep_file(struct image *image, const char *path);

/* After either of those, with what settings_read_jit_options gave. */
void image_keep_jit_options(struct image *image, const struct settings *options, bool are_known);

/* Null if the code was not kept or is gone. At the first call, linked code is joined with its
 * objects, and a cubin with the PTX that the cache has for it. That copies both. */
const struct blob *image_bytes(const struct image *image);

/* Whether this reason for a decline asks the user to change something about a framework. */
bool image_reason_is_advice(const char *reason);

/* Of the code without what is joined to it, or 0 if it was not kept or is gone. */
uint64_t image_hash(const struct image *image);

/* The library whose constant data holds the code: "" for the program itself, and null for none. */
const char *image_holder(const struct image *image);
void image_clear(struct image *image);

#endif
