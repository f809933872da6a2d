/* Whether a kernel's blocks may be given other shapes, and which suit its launches. */
#ifndef KTUNE_LAUNCHER_RESHAPE_H
#define KTUNE_LAUNCHER_RESHAPE_H

#include "policy/writer.h"
#include "preload/tuner/launcher/census.h"

/* Why a reshape cannot be presumed safe, or null. */
const char *reshape_obstacle(const struct census_kernel *kernel);

/* Writes a rule's `variants`, for the block of the kernel's hottest geometry. False if none of the
 * shapes suits any launch that was seen. */
bool reshape_write(struct writer *rule, const struct census_kernel *kernel);

#endif
