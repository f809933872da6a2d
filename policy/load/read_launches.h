/* How a variant is launched: a shape and `pass`, or several `launches` with `scratch` memory. */
#ifndef KTUNE_POLICY_LOAD_READ_LAUNCHES_H
#define KTUNE_POLICY_LOAD_READ_LAUNCHES_H

#include "policy/parse/operand.h"

/* `block`, `grid`, `cluster`, `shared` and `pass`. */
int read_launch(const struct reader *reader, const struct node *map,
                const struct vocabulary *vocabulary, struct variant *variant);

/* `launches` and `scratch`, once the rest of the variant has been read. */
int read_launches(const struct reader *reader, const struct node *map,
                  const struct vocabulary *vocabulary, struct variant *variant);

#endif
