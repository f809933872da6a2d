/* What merged threads do at each branch, and whether their barriers and exchanges allow it. */
#ifndef KTUNE_PTX_EMIT_PARTINGS_H
#define KTUNE_PTX_EMIT_PARTINGS_H

#include "preload/ptx/emit/variant.h"

int ptx_partings_choose(struct ptx_variant *variant, struct error *error);

#endif
