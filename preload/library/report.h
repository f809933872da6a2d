/* Launches and decisions, told to the log, the trace and the journal. */
#ifndef KTUNE_LIBRARY_REPORT_H
#define KTUNE_LIBRARY_REPORT_H

#include "policy/candidate.h"
#include "preload/common/log.h"
#include "preload/common/record.h"
#include "preload/library/call.h"

/* A null candidate is the original. */
void report_launch(const struct call *call, const struct candidate *candidate, CUresult result);
void report_tuned(const struct rule *rule, const char *key, json_object *decision);
void report_cached(const struct rule *rule, const char *key, json_object *decision);
void report_declined(const struct rule *rule, const char *key, const char *reason,
                     enum log_level level);

#endif
