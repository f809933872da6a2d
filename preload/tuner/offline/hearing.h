/* Puts a capture before a supervisor, as the library puts a live launch. */
#ifndef KTUNE_TUNER_OFFLINE_HEARING_H
#define KTUNE_TUNER_OFFLINE_HEARING_H

#include "preload/tuner/offline/replay.h"

/* Takes out of this process's environment what would intercept trials or spoil their times. */
void hearing_clean_environment(void);

/* When this returns the supervisor has ended. */
int hearing_run(const struct replay *replay, struct message *decision, struct error *error);

#endif
