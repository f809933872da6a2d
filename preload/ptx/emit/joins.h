/* Which accesses become wider ones, and the guards on alignment that this needs. */
#ifndef KTUNE_PTX_EMIT_JOINS_H
#define KTUNE_PTX_EMIT_JOINS_H

#include "preload/ptx/emit/variant.h"

/* A vector that holds the accesses of some neighbouring copies along x. */
struct ptx_join {
    unsigned bytes;   /* As many as one access has, where it stays alone. */
    unsigned skipped; /* Bytes at its start that belong to no copy. */
    unsigned copies;
    bool is_checked; /* No guard tells its alignment, so the kernel has to look. */
};

/* The widest vector that starts with the access of this copy along x. */
struct ptx_join ptx_join_from(const struct ptx_variant *variant,
                              const struct ptx_instruction *access, unsigned column);

/* Runs the lockstep analysis, knowing as many low bits of the arguments as help. With `is_final`
 * it takes the time to drop the guards that make no difference. */
void ptx_joins_choose(struct ptx_variant *variant, bool is_final);

#endif
