/* A variant's `constants`. */
#ifndef KTUNE_POLICY_LOAD_READ_CONSTANTS_H
#define KTUNE_POLICY_LOAD_READ_CONSTANTS_H

#include "policy/parse/operand.h"

/* Takes the variant's map, after its params and its source have been read. */
int read_constants(const struct reader *reader, const struct node *map,
                   const struct vocabulary *vocabulary, struct variant *variant);

#endif
