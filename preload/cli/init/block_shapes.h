/* Whether a kernel's blocks may be given other shapes, and which suit its launches. */
#ifndef KTUNE_CLI_INIT_BLOCK_SHAPES_H
#define KTUNE_CLI_INIT_BLOCK_SHAPES_H

#include "preload/cli/profile/totals.h"

/* Why a reshape cannot be presumed safe, or null. */
const char *block_shapes_obstacle(const struct kernel_totals *kernel);

/* Writes a rule's `variants`, for the block of the kernel's hottest shape. False if none of the
 * shapes suits any launch that was seen. */
bool block_shapes_write(struct text_builder *rule, const struct kernel_totals *kernel);

#endif
