/* Finds the PTX of a kernel in the image that its module was loaded from. */
#ifndef KTUNE_FATBIN_FIND_PTX_H
#define KTUNE_FATBIN_FIND_PTX_H

#include "policy/base/error.h"
#include "policy/base/file.h"
#include "policy/base/text.h"

/* For all that one search expands or copies. */
#define FIND_PTX_MAX_MIB 256

struct found_ptx {
    /* First the text that defines the kernel, then those of the other objects of an -rdc link.
     * An object without usable PTX, such as the device runtime, is left out. */
    struct blob *texts;
    size_t text_count;
    /* The options for ptxas that are stored with the first text, a word each and as they were
     * spelled: `--fmad=false`, `--fmad false` and `-fmad false` all occur. None names a target. */
    struct text_list options;
    unsigned architecture; /* Of the first text's target. */
    bool is_specific;      /* An `a` or `f` target. */
};

/* Takes a fatbin, a cubin or PTX as the library keeps it, and the GPU's architecture, such as 90.
 * Gives only the PTX that the driver would compile, or that the cubin it would choose was made
 * from: PTX for another target may have taken other branches on __CUDA_ARCH__. After a failure
 * `found` is empty. */
int find_ptx(const struct blob *image, const char *symbol, unsigned architecture,
             struct found_ptx *found, struct error *error);
void found_ptx_clear(struct found_ptx *found);

#endif
