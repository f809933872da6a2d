/* Coordinate descent over the params' ordered values. It never lists the space. */
#ifndef KTUNE_TUNER_SUPERVISOR_DESCENT_H
#define KTUNE_TUNER_SUPERVISOR_DESCENT_H

#include "preload/tuner/supervisor/candidate_set.h"

/* Searches the group of params that begins with this candidate. */
void descent_run(struct candidate_set *set, const struct candidate *first);

#endif
