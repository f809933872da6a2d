/* Finds the host object that stands for an image: the image itself, or the twin of a GPU's. */
#ifndef KTUNE_SIM_IMAGE_H
#define KTUNE_SIM_IMAGE_H

#include "tests/sim/elf_file.h"

#include <cuda.h>

/* On success the caller frees the object's bytes. */
CUresult sim_image_from_memory(struct elf_file *object, const void *image);
CUresult sim_image_from_file(struct elf_file *object, const char *path);

/* Whether the driver compiles the image, so that JIT options count. */
bool sim_image_is_ptx(const char *bytes);
bool sim_image_file_is_ptx(const char *path);

#endif
