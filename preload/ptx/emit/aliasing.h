/* Groups the pointers by allocation, and decides which groups are restricted. */
#ifndef KTUNE_PTX_EMIT_ALIASING_H
#define KTUNE_PTX_EMIT_ALIASING_H

#include "preload/ptx/emit/variant.h"

/* Where nothing can be restricted, it adds no guard either. */
int ptx_aliasing_choose(struct ptx_variant *variant, struct error *error);

#endif
