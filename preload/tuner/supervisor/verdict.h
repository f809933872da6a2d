/* Writes a contest's outcome as a decision. */
#ifndef KTUNE_TUNER_SUPERVISOR_VERDICT_H
#define KTUNE_TUNER_SUPERVISOR_VERDICT_H

#include "preload/tuner/supervisor/contest.h"

/* The winner is null if there was no race. */
struct message verdict_write(const struct contest *contest, const struct entrant *winner);

#endif
