/* What happens to a key under a background rule. Each step is short, and is taken at one of the
 * key's launches: a look into the cache, a snapshot, or the loading of a winner that has arrived.
 */
#ifndef KTUNE_LIBRARY_TUNING_DECIDE_IN_BACKGROUND_H
#define KTUNE_LIBRARY_TUNING_DECIDE_IN_BACKGROUND_H

#include "preload/library/tuning/attempt.h"

/* Whether this launch has a step to take. Any thread may ask, and it is quick. */
bool decide_in_background_is_due(const struct undecided_launch *undecided);
void decide_in_background(struct attempt *attempt);

#endif
