/* Finds the operands that must not become constants, because the assembler would then compute
 * another result. */
#ifndef KTUNE_PTX_ANALYSIS_CONSTANCY_H
#define KTUNE_PTX_ANALYSIS_CONSTANCY_H

#include "preload/ptx/analysis/kernel.h"

/* Fills the kernel's `hidden_operands`. It needs the facts about its pointers. */
int ptx_constancy_find(struct ptx_kernel *kernel);

#endif
