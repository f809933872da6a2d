/* The keys of a rule that say how trials treat its arguments and compare its buffers. */
#ifndef KTUNE_POLICY_LOAD_READ_CHECKS_H
#define KTUNE_POLICY_LOAD_READ_CHECKS_H

#include "policy/parse/symbol.h"

/* Notes reset_to_zero, write_only, ignore, while_tuning and tolerance in the symbols' fields. */
int read_checks(const struct reader *reader, const struct node *rule, struct symbols *symbols);

#endif
