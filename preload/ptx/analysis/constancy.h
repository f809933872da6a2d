/* Whether a compiler can know a value. */
#ifndef KTUNE_PTX_ANALYSIS_CONSTANCY_H
#define KTUNE_PTX_ANALYSIS_CONSTANCY_H

#include "preload/ptx/analysis/definitions.h"

/* Whether a recompiled kernel may have a constant here, where the original has none. */
bool ptx_may_become_constant(const struct ptx_definitions *definitions,
                             const struct ptx_operand *operand);

#endif
