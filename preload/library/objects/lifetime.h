/* How the objects begin and end. They nest in this way:
 *
 *   module                a CUlibrary or a CUmodule, with its image
 *     kernel              a CUkernel or a CUfunction, with the rules that match it
 *       loaded_kernel     that kernel in one context, with its launch cache and its winners
 *         key_table       its keys under one rule
 *           key_state     one key, which points to its winner once it is decided
 *   context               a GPU, and the winners' code that is loaded there */
#ifndef KTUNE_LIBRARY_OBJECTS_LIFETIME_H
#define KTUNE_LIBRARY_OBJECTS_LIFETIME_H

#include "preload/cuda/driver.h"
#include "preload/library/objects/image.h"

/* A CUlibrary has no context. Takes the image over, and replaces what had this handle before. */
void lifetime_module_loaded(void *handle, CUcontext context, struct image *image);

/* A library's CUmodule in the current context is another handle for it. */
void lifetime_alias_found(CUmodule handle, CUlibrary library);

void lifetime_module_unloaded(void *handle);
void lifetime_context_ended(CUcontext context);

#endif
