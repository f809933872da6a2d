/* A profile's kinds of launch: one kernel, in one context, with one shape and one rule. */
#ifndef KTUNE_LIBRARY_PROFILE_LAUNCH_GROUP_H
#define KTUNE_LIBRARY_PROFILE_LAUNCH_GROUP_H

#include "preload/library/core/call.h"

/* The group's number, or 0 when out of memory. A new group is described in the journal, and its
 * function is loaded. The caller is visiting the context, and the call has a kernel. */
uint32_t launch_group_of(const struct call *call, CUcontext context);

#endif
