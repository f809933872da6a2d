/* Works out ahead what an expression need not compute for each launch. */
#ifndef KTUNE_POLICY_SIMPLIFY_H
#define KTUNE_POLICY_SIMPLIFY_H

#include "policy/base/arena.h"
#include "policy/candidate.h"

/* A copy in the arena that gives what the written code gives, and fails where that fails. It is
 * only for scopes with the params and the device of `known`, where those are not null. It shares
 * the text and the written code. Null when out of memory. */
const struct expression *simplify_expression(struct arena *arena, const struct expression *given,
                                             const struct scope *known);

/* A copy of the candidate's variant for one device, whose expressions need no params. It is for
 * evaluating only. Null when out of memory. */
const struct variant *simplify_variant(struct arena *arena, const struct candidate *candidate,
                                       const struct device_limits *device);

#endif
