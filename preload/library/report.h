/* Launches and decisions, told to the log, the trace and the journal. */
#ifndef KTUNE_LIBRARY_REPORT_H
#define KTUNE_LIBRARY_REPORT_H

#include "policy/policy.h"
#include "preload/common/log.h"
#include "preload/common/record.h"
#include "preload/library/call.h"

struct winner;

/* A null winner is the original. */
void report_launch(const struct call *call, struct winner *winner, CUresult result);
void report_tuned(const struct rule *rule, const char *key, json_object *decision);
void report_cached(const struct rule *rule, const char *key, json_object *decision);
void report_declined(const struct rule *rule, const char *key, const char *reason,
                     enum log_level level);

#endif
