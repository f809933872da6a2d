/* The application's texture and surface objects. Their handles mean nothing in the sandbox, where
 * a kernel that uses one need not fault: it may read zeros and write nowhere. */
#ifndef KTUNE_LIBRARY_OBJECTS_TEXTURE_H
#define KTUNE_LIBRARY_OBJECTS_TEXTURE_H

#include "preload/capture/capture.h"

void texture_note(uint64_t handle);

/* Fails if a word of the arguments is such a handle, unless the signature says that it is not. */
int texture_check(const struct capture *capture, const struct signature *signature,
                  struct error *error);

#endif
