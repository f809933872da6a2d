/* One launch's try to have its key decided: the steps that do not depend on who waits. */
#ifndef KTUNE_LIBRARY_TUNING_ATTEMPT_H
#define KTUNE_LIBRARY_TUNING_ATTEMPT_H

#include "preload/cache/store.h"
#include "preload/library/tuning/undecided_launch.h"

/* The user is told once so many launches have failed. */
#define ATTEMPT_QUIET_COUNT 4

/* The thread has the key to itself, and is visiting the context. */
struct attempt {
    struct undecided_launch *undecided;
    struct cache_key key;
    bool cacheable;
    bool decided;
};

/* With its subkey. The caller frees it. */
char *attempt_describe_key(const struct undecided_launch *undecided);

/* Comes first, for attempt_resume and attempt_count_try. */
void attempt_note_inputs(const struct attempt *attempt);

enum log_level attempt_decline_level(const struct rule *rule, const char *reason, bool quiet);
void attempt_decline(struct attempt *attempt, const char *reason, bool quiet);
void attempt_decline_to_tune(struct attempt *attempt);
void attempt_note(const struct attempt *attempt, const char *reason);
void attempt_try_later(struct attempt *attempt, const char *reason, bool quiet);

/* What a decision keeps of this try, should the launch prove nothing. */
struct decision attempt_count_try(const struct attempt *attempt);

/* Goes on where an earlier run's launches, which proved nothing, left off. False if this launch is
 * to be tried. */
bool attempt_resume(struct attempt *attempt, const struct decision *decision);

/* A capture has failed. That declines the key, unless this launch had nothing to capture. */
void attempt_end_without_capture(struct attempt *attempt, const char *reason);

/* KTUNE_MODE=capture. */
void attempt_capture(struct attempt *attempt);

#endif
