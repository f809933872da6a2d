/* One tuning as the application's thread goes through it: the recording, and the wait for the
 * tuner. */
#ifndef KTUNE_LIBRARY_TUNING_TUNER_CLIENT_H
#define KTUNE_LIBRARY_TUNING_TUNER_CLIENT_H

#include "preload/library/tuning/snapshot.h"
#include "preload/library/tuning/undecided_launch.h"

struct consultation {
    const struct rule *rule;
    const struct capture *capture;
    const struct blob *image;
    const struct snapshot *snapshot;
    double budget_ms;
    double deadline; /* Then the tuner is killed. */
};

/* Whether the program is there. */
int tuner_check(struct error *error);

/* When this returns the tuner has let go of the snapshot, and has freed its own copies. */
int tuner_consult(const struct consultation *consultation, struct message *decision,
                  struct error *error);

/* The decision stays empty where the driver refused the real launch. */
void tuner_client_tune(struct undecided_launch *undecided, struct message *decision);

/* The longest that one decision of this rule may be waited for. */
double tuner_client_patience_ms(const struct rule *rule);

#endif
