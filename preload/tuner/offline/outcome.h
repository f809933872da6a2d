/* Tunes one capture, keeps the decision, and tells the user what came of it. */
#ifndef KTUNE_TUNER_OFFLINE_OUTCOME_H
#define KTUNE_TUNER_OFFLINE_OUTCOME_H

#include "preload/tuner/offline/replay.h"

/* False unless the key ends up with a decision that leaves nothing to mend. With `again`, one that
 * is in the cache does not count. */
bool outcome_seek(const char *path, struct replay_policy *policy, bool again);

#endif
