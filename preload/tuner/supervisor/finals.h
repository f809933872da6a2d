/* Picks the winner among the candidates that the search found right. */
#ifndef KTUNE_TUNER_SUPERVISOR_FINALS_H
#define KTUNE_TUNER_SUPERVISOR_FINALS_H

#include "preload/tuner/supervisor/candidate_set.h"

/* The original, unless a candidate has passed every check and has beaten it in fresh samples. */
struct candidate_state *finals_run(struct candidate_set *set);

/* The further checks of a winner. One that fails them is out. */
bool finals_confirm(struct candidate_set *set, struct candidate_state *challenger);

/* Whether the challenger is so clearly ahead, and passes those checks, that it can serve until the
 * search has ended. */
bool finals_admit_interim(struct candidate_set *set, struct candidate_state *challenger);

#endif
