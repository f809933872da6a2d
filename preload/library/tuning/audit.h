/* Checks a winner again on a few later launches, at growing intervals. In each stage the winner and
 * the original first take turns in the application, and are timed there. Then a launch of the
 * original is captured, and the tuner compares the two on that data. */
#ifndef KTUNE_LIBRARY_TUNING_AUDIT_H
#define KTUNE_LIBRARY_TUNING_AUDIT_H

#include "preload/library/tuning/attempt.h"

/* Before any launch can find the winner, which may be null. A new one was tuned during this run, by
 * this process or by another. */
void audit_start(struct winner *winner, const struct attempt *attempt,
                 const struct decision *decision, bool is_new);

enum audit_use {
    AUDIT_NOTHING,
    AUDIT_TIME_WINNER, /* After these two, the caller launches and calls audit_end_timing. */
    AUDIT_TIME_ORIGINAL,
    AUDIT_LAUNCHED, /* The original has run, with that result. */
};

/* For a sampled launch that the winner is about to take. */
enum audit_use audit_use_launch(struct winner *winner, const struct call *call,
                                const struct scope *scope, CUresult *result);
void audit_end_timing(struct winner *winner, const struct call *call, bool has_run);

#endif
