/* Puts the sandbox's memory into the state that a trial starts from. */
#ifndef KTUNE_TUNER_WORKER_MEMORY_STATE_H
#define KTUNE_TUNER_WORKER_MEMORY_STATE_H

#include "preload/tuner/worker/sandbox.h"

/* Whether the state may differ from STATE_BEFORE. */
bool memory_state_is_distinct(const struct sandbox *sandbox, enum memory_state state);

/* False while results from another state are kept in the place of "after". */
bool memory_state_has_after(const struct sandbox *sandbox);

/* Restores every byte, margins too, and waits for that. Without "after", a perturbed or a resumed
 * state needs the memory to hold what the original leaves from STATE_BEFORE. */
int memory_state_restore(struct sandbox *sandbox, enum memory_state state, struct error *error);

/* Between timed samples: queues the return of what a right kernel changes and then reads, and gives
 * the L2 cache the contents that it has in a program that repeats the launch. */
void memory_state_refresh(struct sandbox *sandbox);

/* Keeps what the memory holds now as the original's results, and measures it for `mtol`. */
int memory_state_keep(struct sandbox *sandbox, enum memory_state origin, struct error *error);

/* From now on the trial state has slightly other numbers in the targets, whose outputs cannot be
 * told from their inputs and so cannot be poisoned. False if there are none. */
bool memory_state_nudge_targets(struct sandbox *sandbox);

#endif
