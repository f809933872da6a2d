/* Compares the sandbox's memory with what it should hold, and says where it first differs. */
#ifndef KTUNE_TUNER_WORKER_COMPARE_H
#define KTUNE_TUNER_WORKER_COMPARE_H

#include "preload/tuner/worker/bench.h"

enum standard {
    STANDARD_BOUNDS,        /* Only that inputs and margins are unchanged. */
    STANDARD_REFERENCE,     /* That, and what the original left in the sandbox. */
    STANDARD_AFTER,         /* What the application's own launch left. */
    STANDARD_EXACTLY_AFTER, /* That, without any tolerance. */
};

/* STATUS_OK, STATUS_MISMATCH or STATUS_DECLINED. */
enum status compare_with(struct bench *bench, enum standard standard, struct error *error);

/* With the trial state in memory and its reference kept: notes what the original changes, and gives
 * STATUS_INCONCLUSIVE if none of that tells a right kernel from a wrong one. */
enum status compare_survey(struct bench *bench, struct error *error);

#endif
