/* Writes what the candidates of one tuning have come to as a decision. */
#ifndef KTUNE_TUNER_SUPERVISOR_WRITE_DECISION_H
#define KTUNE_TUNER_SUPERVISOR_WRITE_DECISION_H

#include "preload/tuner/supervisor/candidate_set.h"

/* The winner is null if there were no finals. The general one is null unless a recompiled winner
 * needs it. While the set still wants an interim winner, this is that one. */
struct message write_decision(const struct candidate_set *set, const struct candidate_state *winner,
                              const struct candidate_state *general);

#endif
