/* One tuning as the application's thread goes through it: the recording, and the wait for the
 * tuner. */
#ifndef KTUNE_LIBRARY_TUNING_H
#define KTUNE_LIBRARY_TUNING_H

#include "preload/common/channel.h"
#include "preload/library/first_sight.h"

/* The decision stays empty where the driver refused the real launch. */
void tuning_run(struct sighting *sighting, struct message *decision);

/* The longest that one decision of this rule may be waited for. */
double tuning_patience_ms(const struct rule *rule);

#endif
