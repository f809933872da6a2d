/* The forms in which the driver takes code: fatbins, cubins and PTX. */
#ifndef KTUNE_CUDA_IMAGE_FORMAT_H
#define KTUNE_CUDA_IMAGE_FORMAT_H

#include "policy/base/file.h"

#include <stdbool.h>

/* The extent of code that the driver has accepted, behind its wrapper if it has one. Not a copy.
 * Empty for a form whose end is not known, such as Tile IR. */
struct blob image_find_bytes(const void *code);

/* The fatbins of the objects that were linked into code built with -rdc or -dlto, which alone have
 * its PTX. The list ends with null. Other code has none. */
const void *const *image_find_objects(const void *code);

/* One image of a linked fatbin, the first two words of its wrapper, and its objects' fatbins. It
 * loads as the linked fatbin does, since the driver reads only as far as that says. */
int image_join(struct blob *joined, struct blob linked, const struct blob *objects, size_t count);

/* How the reason begins for which a cubin is not recompiled, while ktune has no PTX for it. */
#define CUBIN_WITHOUT_PTX "the kernel was loaded from a cubin without PTX"

/* One image of a cubin and its appendix, which loads as the cubin does. An appendix is a series of
 * texts that each end with a zero byte: the options of ptxas, and then the PTX that the cubin was
 * made from. Where there is no PTX, its only text says why. */
int image_append(struct blob *joined, struct blob cubin, struct blob appendix);

/* Not a copy. Empty if the image has none. */
struct blob image_find_appendix(const struct blob *image);

bool image_is_fatbin(const struct blob *image);

#endif
