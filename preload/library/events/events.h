/* Launches and decisions, told to the log, the trace and the journal. */
#ifndef KTUNE_LIBRARY_EVENTS_EVENTS_H
#define KTUNE_LIBRARY_EVENTS_EVENTS_H

#include "preload/common/options.h"
#include "preload/library/core/call.h"
#include "preload/library/objects/winner.h"

/* A null winner is the original. */
void events_launch(const struct call *call, struct winner *winner, CUresult result);
/* Passes the application's own launch on, and tells of it. */
CUresult events_launch_original(const struct call *call);

void events_tuned(const struct kernel *kernel, const struct rule *rule, const char *key,
                  const struct decision *decision);
void events_cached(const struct kernel *kernel, const struct rule *rule, const char *key,
                   const struct decision *decision);
void events_declined(const struct kernel *kernel, const struct rule *rule, const char *key,
                     const char *reason, enum log_level level);
void events_adopted(const struct kernel *kernel, const struct rule *rule, const char *key);
/* The obstacle is null where the winner was found right. */
void events_audited(const struct winner *winner, const char *key, const char *obstacle);
void events_withdrawn(const struct kernel *kernel, const struct rule *rule, const char *key,
                      const char *reason, enum log_level level);

/* Tells the process's usage to the journal and the cache. */
void events_run_ended(void);

#endif
