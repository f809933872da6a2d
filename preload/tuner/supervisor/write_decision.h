/* Writes a contest's outcome as a decision. */
#ifndef KTUNE_TUNER_SUPERVISOR_WRITE_DECISION_H
#define KTUNE_TUNER_SUPERVISOR_WRITE_DECISION_H

#include "preload/tuner/supervisor/candidate_set.h"

/* The winner is null if there was no race. */
struct message write_decision(const struct candidate_set *set,
                              const struct candidate_state *winner);

#endif
