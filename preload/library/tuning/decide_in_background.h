/* What happens to a key under a background rule. Each step is short, and is taken at one of the
 * key's launches: a look into the cache, a snapshot, or the loading of a winner that has arrived.
 */
#ifndef KTUNE_LIBRARY_TUNING_DECIDE_IN_BACKGROUND_H
#define KTUNE_LIBRARY_TUNING_DECIDE_IN_BACKGROUND_H

#include "preload/library/tuning/attempt.h"

/* Whether this launch has a step to take. Any thread may ask, and it is quick. */
bool decide_in_background_is_due(const struct undecided_launch *undecided);
void decide_in_background(struct attempt *attempt);

/* Under any rule. It takes the decision over, and loads its winner once the context is idle. From
 * then on, a key with an arrival is for decide_in_background. */
void decide_in_background_adopt(struct attempt *attempt, struct decision *decision);

#endif
