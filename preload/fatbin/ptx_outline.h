/* The little that has to be read of PTX in order to choose it. */
#ifndef KTUNE_FATBIN_PTX_OUTLINE_H
#define KTUNE_FATBIN_PTX_OUTLINE_H

#include "preload/fatbin/target.h"

/* False unless the text begins as PTX must, with .version and .target. */
bool ptx_outline_target(const char *text, struct target *target);

/* Whether it has the kernel's body, and not only a declaration. */
bool ptx_outline_defines(const char *text, const char *symbol);

#endif
