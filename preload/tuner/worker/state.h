/* Puts the sandbox's memory into the state that a trial starts from. */
#ifndef KTUNE_TUNER_WORKER_STATE_H
#define KTUNE_TUNER_WORKER_STATE_H

#include "preload/tuner/worker/bench.h"

/* Whether the state may differ from STATE_BEFORE. */
bool state_is_distinct(const struct bench *bench, enum state state);

/* False while the reference of another state is in the place of "after". */
bool state_has_after(const struct bench *bench);

/* Restores every byte, margins too, and waits for that. Without "after", a perturbed or a resumed
 * state needs the memory to hold what the original leaves from STATE_BEFORE. */
int state_restore(struct bench *bench, enum state state, struct error *error);

/* Between timed samples: queues the return of what a right kernel changes and then reads, and gives
 * the L2 cache the contents that it has in a program that repeats the launch. */
void state_refresh(struct bench *bench);

/* Keeps what the memory holds now as the reference. */
void state_keep(struct bench *bench, enum state origin);

#endif
