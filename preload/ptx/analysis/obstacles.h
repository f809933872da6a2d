/* The conditions that the kernel alone decides: whether it can be translated at all, and what
 * stands in the way of each transformation. */
#ifndef KTUNE_PTX_ANALYSIS_OBSTACLES_H
#define KTUNE_PTX_ANALYSIS_OBSTACLES_H

#include "preload/ptx/analysis/kernel.h"

/* Fills the facts' sentences, or fails for a kernel that cannot be translated. */
int ptx_obstacles_find(struct ptx_kernel *kernel, struct error *error);

#endif
