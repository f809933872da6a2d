#include "preload/cache/decision_log.h"

#include "preload/common/log.h"
#include "preload/common/trace.h"

#include <stdlib.h>

static json_object *begin_decision(const char *name, const struct rule *rule, const char *key)
{
    json_object *event = trace_begin(name);
    record_put_text(event, "rule", rule->name);
    record_put_text(event, "key", key);
    return event;
}

/* A variant that cannot run at all is the user's to mend. One that merely loses is not. */
static enum log_level candidate_level(const struct rule *rule,
                                      const struct candidate_result *result)
{
    if (result->status != STATUS_FAULT && result->status != STATUS_TIMEOUT &&
        result->status != STATUS_COMPILE_FAILED)
        return LOG_DEBUG;
    char *topic = text_format("%s %d", text_or_empty(result->label.variant), result->status);
    enum log_level level = topic ? log_warn_once(rule, topic) : LOG_WARN;
    free(topic);
    return level;
}

static void log_candidate(const struct rule *rule, const struct candidate_result *result)
{
    enum log_level level = candidate_level(rule, result);
    char *label = log_enabled(level) ? label_text(result->label) : NULL;
    const char *status = status_name(result->status);
    if (label && result->detail)
        log_line(level, "%s: candidate %s: %s: %s", rule->name, label, status, result->detail);
    else if (label)
        log_line(level, "%s: candidate %s: %s, %s us, %d registers, %d spill bytes", rule->name,
                 label, status, record_spell_time(result->us).text, result->registers,
                 result->spill_bytes);
    free(label);
}

void decision_log_tuned(const struct rule *rule, const char *key, const struct decision *decision)
{
    size_t right = 0;
    size_t tried = 0;
    for (size_t i = 0; i < decision->candidate_count; i++) {
        right += decision->candidates[i].status == STATUS_OK;
        tried += decision->candidates[i].status != STATUS_SKIPPED;
        log_candidate(rule, &decision->candidates[i]);
    }
    char *winner = label_text(decision->winner);
    if (winner)
        log_line(LOG_INFO,
                 "%s [%s]: %s wins, %s us against the original's %s us "
                 "(%zu of %zu candidates right, %.0f ms)",
                 rule->name, key, winner, record_spell_time(decision->winner_us).text,
                 record_spell_time(decision->original_us).text, right, tried, decision->tuning_ms);
    free(winner);
    trace_end(decision_write(begin_decision("tuned", rule, key), decision,
                             DECISION_WINNER | DECISION_TIMES | DECISION_CANDIDATES));
}

void decision_log_cached(const struct rule *rule, const char *key, const struct decision *decision)
{
    char *winner = label_text(decision->winner);
    if (winner)
        log_line(LOG_INFO, "%s [%s]: %s, from the cache", rule->name, key, winner);
    free(winner);
    trace_end(decision_write(begin_decision("cached", rule, key), decision, DECISION_WINNER));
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
