/* The forms in which the driver takes code: fatbins, cubins and PTX. */
#ifndef KTUNE_CUDA_IMAGE_FORMAT_H
#define KTUNE_CUDA_IMAGE_FORMAT_H

#include "policy/base/file.h"
#include "policy/base/text.h"

/* The extent of code that the driver has accepted, behind its wrapper if it has one. Not a copy. */
struct blob image_find_bytes(const void *code);

/* The variables that the image defines and that kernels can write. Reads a cubin, PTX, and those
 * parts of a fatbin that are not compressed. */
void image_list_variables(const struct blob *image, struct text_list *names);

#endif
