/* Picks the winner among the candidates that the search found right. */
#ifndef KTUNE_TUNER_SUPERVISOR_RACE_H
#define KTUNE_TUNER_SUPERVISOR_RACE_H

#include "preload/tuner/supervisor/contest.h"

/* The original, unless a candidate has passed every check and has beaten it in fresh samples. */
const struct entrant *race_run(struct contest *contest);

#endif
