/* What happens to a key without a decision: it adopts a cached one, or is tuned or captured. */
#ifndef KTUNE_LIBRARY_TUNING_DECIDE_H
#define KTUNE_LIBRARY_TUNING_DECIDE_H

#include "preload/library/tuning/undecided_launch.h"

void decide_key(struct undecided_launch *undecided);

/* Tells that this key is the first past `max_keys`. */
void decide_decline_past_max_keys(const struct loaded_kernel *loaded, const struct key_table *table,
                                  const struct key *key);

#endif
