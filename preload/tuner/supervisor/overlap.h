/* Tries `overlap` on the best plans, once the finals have a winner. Its gain lies between launches,
 * so it shows only in a chain of them. */
#ifndef KTUNE_TUNER_SUPERVISOR_OVERLAP_H
#define KTUNE_TUNER_SUPERVISOR_OVERLAP_H

#include "preload/tuner/supervisor/candidate_set.h"

/* That winner, which may be the original, or a candidate with `overlap` that has passed every check
 * and has beaten it, the original and the best plan in fresh chains. */
struct candidate_state *overlap_run(struct candidate_set *set, struct candidate_state *winner);

#endif
