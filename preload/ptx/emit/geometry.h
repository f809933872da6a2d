/* The new kernel's block, the grids that it admits, and where the original's threads lie in it. */
#ifndef KTUNE_PTX_EMIT_GEOMETRY_H
#define KTUNE_PTX_EMIT_GEOMETRY_H

#include "preload/ptx/emit/variant.h"

int ptx_geometry_choose(struct ptx_variant *variant, struct error *error);

/* Both fill a lockstep's input: for the copies in one new thread, or for the threads of one of the
 * original's warps, whose block must then be whole warps wide. */
void ptx_geometry_describe_copies(const struct ptx_variant *variant, struct ptx_lockstep *lockstep);
void ptx_geometry_describe_warp(const struct ptx_variant *variant, struct ptx_lockstep *lockstep);

/* From one packed block's part of a shared array to the next. */
static inline uint64_t ptx_geometry_shared_pitch(const struct ptx_symbol *array)
{
    return round_up(array->size,
                    array->alignment > PTX_VECTOR_BYTES ? array->alignment : PTX_VECTOR_BYTES);
}

bool ptx_geometry_is_adjacent(const struct ptx_variant *variant, int dimension);

/* Whether the new grid can reach past the original's threads, and whether that edge can run between
 * the copies in one thread. */
bool ptx_geometry_overshoots(const struct ptx_variant *variant, int dimension);
bool ptx_geometry_splits_copies(const struct ptx_variant *variant, int dimension);

#endif
