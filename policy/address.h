/* How much an expression can tell of a pointer that it loads. */
#ifndef KTUNE_POLICY_ADDRESS_H
#define KTUNE_POLICY_ADDRESS_H

#include "policy/key_plan.h"

#define ADDRESS_LOW_BITS 15

/* Whether the instruction loads one of the plan's pointers, and what follows learns no more of it
 * than its ADDRESS_LOW_BITS, whether it is null, and which of those pointers it equals. False in
 * case of doubt. */
bool address_is_only_classified(const struct key_plan *plan, const struct expression *expression,
                                const struct instruction *load);

#endif
