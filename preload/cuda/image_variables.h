/* The __device__, __managed__ and __constant__ variables that an image defines. */
#ifndef KTUNE_CUDA_IMAGE_VARIABLES_H
#define KTUNE_CUDA_IMAGE_VARIABLES_H

#include "policy/base/file.h"
#include "policy/base/text.h"

enum variable_kinds {
    VARIABLES_WRITABLE, /* By kernels. */
    VARIABLES_ALL,
};

/* Adds their symbols, except for the compiler's and the toolkit's own, which nobody changes. Reads
 * a cubin, PTX, and those parts of a fatbin that are not compressed. */
void image_list_variables(const struct blob *image, enum variable_kinds kinds,
                          struct text_list *symbols);

/* True for any fatbin, which may be compressed. */
bool image_may_have_variables(const struct blob *image);

/* The name in its declaration, without scopes. Unlike the symbol, that is the same in every file
 * that includes the declaration. The caller frees it. */
char *variable_plain_name(const char *symbol);

#endif
