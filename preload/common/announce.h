/* What a key has come to, told to the log and to the trace. */
#ifndef KTUNE_COMMON_ANNOUNCE_H
#define KTUNE_COMMON_ANNOUNCE_H

#include "policy/policy.h"
#include "preload/common/log.h"
#include "preload/common/record.h"

void announce_tuned(const struct rule *rule, const char *key, json_object *decision);
void announce_cached(const struct rule *rule, const char *key, json_object *decision);
void announce_declined(const struct rule *rule, const char *key, const char *reason,
                       enum log_level level);
void announce_captured(const struct rule *rule, const char *key, const char *path);

#endif
