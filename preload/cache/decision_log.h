/* What a key has come to, told to the log and to the trace. */
#ifndef KTUNE_CACHE_DECISION_LOG_H
#define KTUNE_CACHE_DECISION_LOG_H

#include "preload/cache/decision.h"
#include "preload/common/options.h"

struct decision_subject {
    const struct rule *rule;
    const char *kernel;
    const char *key;
};

void decision_log_tuned(struct decision_subject subject, const struct decision *decision);
void decision_log_cached(struct decision_subject subject, const struct decision *decision);
void decision_log_declined(struct decision_subject subject, const char *reason,
                           enum log_level level);
void decision_log_captured(struct decision_subject subject, const char *path);
void decision_log_adopted(struct decision_subject subject);
void decision_log_audited(struct decision_subject subject, const char *obstacle);
void decision_log_withdrawn(struct decision_subject subject, const char *reason,
                            enum log_level level);

#endif
