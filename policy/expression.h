/* Integer expressions over a launch: parsed once, then evaluated on the launch path. */
#ifndef KTUNE_POLICY_EXPRESSION_H
#define KTUNE_POLICY_EXPRESSION_H

#include "policy/scope.h"

struct expression;

/* False on overflow or division by zero. A pointer's value is its address. Takes no lock and
 * allocates nothing. */
bool expression_evaluate(const struct expression *expression, const struct scope *scope,
                         int64_t *value);

/* Whether a `when` holds: a null one does, and one that cannot be evaluated does not. */
bool expression_holds(const struct expression *when, const struct scope *scope);

/* As the policy spells it. */
const char *expression_text(const struct expression *expression);

#endif
