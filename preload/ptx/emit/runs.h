/* Finds the adjacent accesses of one thread that can be made as one vector. Loads move up to the
 * first of their run, and stores move down to the last. */
#ifndef KTUNE_PTX_EMIT_RUNS_H
#define KTUNE_PTX_EMIT_RUNS_H

#include "preload/ptx/emit/variant.h"

/* Whether an access of its kind could be part of a vector. */
bool ptx_may_join(const struct ptx_variant *variant, const struct ptx_instruction *access);

/* Gives the space of such an access if its origin is known, or PTX_GENERIC. */
enum ptx_space ptx_joinable_space(const struct ptx_variant *variant,
                                  const struct ptx_instruction *access);

/* What is known of an access's address, and the frame that this is in. */
struct ptx_value ptx_address_value(const struct ptx_variant *variant,
                                   const struct ptx_instruction *access, struct ptx_frame *frame);

/* An aligned vector cannot cross a page, so a load may take a little that nothing wants. */
static inline unsigned ptx_least_wanted(const struct ptx_instruction *access, enum ptx_space space,
                                        unsigned bytes)
{
    return access->opcode == PTX_LD_OP && space == PTX_GLOBAL ? bytes - bytes / 4 : bytes;
}

/* Fills the variant's runs, after the lockstep analysis. */
void ptx_runs_find(struct ptx_variant *variant);

#endif
