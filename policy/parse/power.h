/* Tells a power, as other languages write it, from C's exclusive or. */
#ifndef KTUNE_POLICY_PARSE_POWER_H
#define KTUNE_POLICY_PARSE_POWER_H

#include "policy/parse/cursor.h"

/* What stands before an operator. */
struct left_operand {
    const char *text; /* Where its last name or number starts. Null after a call or a group. */
    bool is_compared; /* It ends a comparison that has no brackets. */
};

/* Fails if the operator at the cursor is plainly meant as a power. */
int power_check(const struct cursor *cursor, struct left_operand left);

#endif
