/* The block shapes that suit a kernel's launches, for a rule without NVRTC. */
#ifndef KTUNE_CLI_INIT_BLOCK_SHAPES_H
#define KTUNE_CLI_INIT_BLOCK_SHAPES_H

#include "preload/cli/profile/totals.h"

/* Whether any shape but its hottest one's suits a launch that was seen. */
bool block_shapes_exist(const struct kernel_totals *kernel);

/* Writes a rule's `variants`, each of which runs exactly the original's threads. */
void block_shapes_write(struct text_builder *rule, const struct kernel_totals *kernel);

#endif
