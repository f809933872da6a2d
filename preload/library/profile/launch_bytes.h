/* How many bytes a profiled launch moves, as far as some rule's `args` tell. */
#ifndef KTUNE_LIBRARY_PROFILE_LAUNCH_BYTES_H
#define KTUNE_LIBRARY_PROFILE_LAUNCH_BYTES_H

#include "preload/library/core/call.h"

/* The sum of the launch's buffers, or 0 where one has no known size. The policy's rules come first,
 * and then the shipped ones for PyTorch. The caller is visiting the context. */
uint64_t launch_bytes(struct call call, CUcontext context);

#endif
