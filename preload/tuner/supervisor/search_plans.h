/* Chooses which plans of a variant that recompiles are tried. */
#ifndef KTUNE_TUNER_SUPERVISOR_SEARCH_PLANS_H
#define KTUNE_TUNER_SUPERVISOR_SEARCH_PLANS_H

#include "preload/tuner/supervisor/candidate_set.h"

void search_plans(struct candidate_set *set, const struct variant *variant);

/* The fastest of the winner's variant that folds no constants and is still in, or null. */
struct candidate_state *search_plans_best_general(const struct candidate_set *set,
                                                  const struct variant *variant);

/* Takes out the plans that regroup threads, if one of them has shown that the kernel may race. */
void search_plans_exclude_races(struct candidate_set *set);

#endif
