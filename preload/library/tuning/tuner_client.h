/* One tuning as the application's thread goes through it: the capture, and the wait for the
 * tuner. */
#ifndef KTUNE_LIBRARY_TUNING_TUNER_CLIENT_H
#define KTUNE_LIBRARY_TUNING_TUNER_CLIENT_H

#include "preload/library/tuning/undecided_launch.h"

/* The decision stays empty where the driver refused the real launch. */
void tuner_client_tune(struct undecided_launch *undecided, json_object *neighbours,
                       struct decision *decision);

/* The longest that one decision of this rule may be waited for. */
double tuner_client_patience_ms(const struct rule *rule);

#endif
