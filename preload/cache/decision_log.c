#include "preload/cache/decision_log.h"

#include "preload/cache/decision.h"
#include "preload/common/log.h"
#include "preload/common/trace.h"

#include <stdlib.h>
#include <string.h>

static json_object *begin_decision(const char *name, const struct rule *rule, const char *key)
{
    json_object *event = trace_begin(name);
    record_put_text(event, "rule", rule->name);
    record_put_text(event, "key", key);
    return event;
}

/* A variant that cannot run at all is the user's to mend. One that merely loses is not. */
static enum log_level candidate_level(const struct rule *rule, json_object *candidate)
{
    const char *status = record_text_or(candidate, "status", "");
    if (strcmp(status, "fault") != 0 && strcmp(status, "timeout") != 0 &&
        strcmp(status, "compile_failed") != 0)
        return LOG_DEBUG;
    char *topic = text_format("%s %s", record_text_or(candidate, "variant", ""), status);
    enum log_level level = topic ? log_warn_once(rule, topic) : LOG_WARN;
    free(topic);
    return level;
}

/* Times are printed from their JSON spelling, which no locale changes. */
static const char *spelled(json_object *record, const char *name)
{
    const char *text = record_print(record_get(record, name));
    return text ? text : "?";
}

static void log_candidate(const struct rule *rule, json_object *candidate)
{
    enum log_level level = candidate_level(rule, candidate);
    char *label = log_enabled(level) ? decision_label(rule, candidate, "variant") : NULL;
    const char *status = record_text_or(candidate, "status", "");
    const char *detail = record_text(candidate, "detail");
    if (label && detail)
        log_line(level, "%s: candidate %s: %s: %s", rule->name, label, status, detail);
    else if (label)
        log_line(level, "%s: candidate %s: %s, %s us, %s registers, %s spill bytes", rule->name,
                 label, status, spelled(candidate, "us"), spelled(candidate, "registers"),
                 spelled(candidate, "spill_bytes"));
    free(label);
}

void decision_log_tuned(const struct rule *rule, const char *key, json_object *decision)
{
    json_object *candidates = record_get(decision, "candidates");
    size_t right = 0;
    size_t tried = 0;
    for (size_t i = 0; i < record_length(candidates); i++) {
        json_object *candidate = json_object_array_get_idx(candidates, i);
        right += strcmp(record_text_or(candidate, "status", ""), "ok") == 0;
        tried += strcmp(record_text_or(candidate, "status", ""), "skipped") != 0;
        log_candidate(rule, candidate);
    }
    char *winner = decision_label(rule, decision, "winner");
    if (winner)
        log_line(LOG_INFO,
                 "%s [%s]: %s wins, %s us against the original's %s us "
                 "(%zu of %zu candidates right, %.0f ms)",
                 rule->name, key, winner, spelled(decision, "winner_us"),
                 spelled(decision, "original_us"), right, tried,
                 record_time(decision, "tuning_ms"));
    free(winner);

    static const char *const fields[] = {"winner",    "params",    "original_us",
                                         "winner_us", "tuning_ms", "candidates"};
    json_object *event = begin_decision("tuned", rule, key);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        record_share(event, fields[i], decision);
    trace_end(event);
}

void decision_log_cached(const struct rule *rule, const char *key, json_object *decision)
{
    char *winner = decision_label(rule, decision, "winner");
    if (winner)
        log_line(LOG_INFO, "%s [%s]: %s, from the cache", rule->name, key, winner);
    free(winner);
    json_object *event = begin_decision("cached", rule, key);
    record_share(event, "winner", decision);
    record_share(event, "params", decision);
    trace_end(event);
}

void decision_log_declined(const struct rule *rule, const char *key, const char *reason,
                           enum log_level level)
{
    log_line(level == LOG_DEBUG ? LOG_INFO : level, "%s [%s]: not tuned: %s", rule->name, key,
             reason);
    json_object *event = begin_decision("declined", rule, key);
    record_put_text(event, "reason", reason);
    trace_end(event);
}

void decision_log_captured(const struct rule *rule, const char *key, const char *path)
{
    log_line(LOG_INFO, "%s [%s]: captured in %s, for `ktune tune`", rule->name, key, path);
    json_object *event = begin_decision("captured", rule, key);
    record_put_text(event, "file", path);
    trace_end(event);
}
