/* What a key has come to, told to the log and to the trace. */
#ifndef KTUNE_CACHE_DECISION_LOG_H
#define KTUNE_CACHE_DECISION_LOG_H

#include "preload/cache/decision.h"
#include "preload/common/options.h"

void decision_log_tuned(const struct rule *rule, const char *key, const struct decision *decision);
void decision_log_cached(const struct rule *rule, const char *key, const struct decision *decision);
void decision_log_declined(const struct rule *rule, const char *key, const char *reason,
                           enum log_level level);
void decision_log_captured(const struct rule *rule, const char *key, const char *path);

#endif
