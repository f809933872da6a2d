/* Makes all decisions for a plan, or finds that the plan is not sound. */
#ifndef KTUNE_PTX_EMIT_DECIDE_H
#define KTUNE_PTX_EMIT_DECIDE_H

#include "preload/ptx/emit/variant.h"

/* Without `is_final` it is quicker, and may leave more guards than are needed. */
int ptx_decide(struct ptx_variant *variant, bool is_final, struct error *error);

#endif
