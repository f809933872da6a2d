#include "preload/cache/decision_log.h"

#include "preload/common/log.h"
#include "preload/common/trace.h"

#include <stdlib.h>

/* An automatic rule takes any kernel, so its name does not say which. */
#define SUBJECT_FORMAT "%s%s%s [%s]"
#define SUBJECT_OF(subject)                                                                        \
    (subject).rule->name, (subject).rule->is_automatic ? ": " : "",                                \
        (subject).rule->is_automatic ? (subject).kernel : "", (subject).key

static json_object *begin_decision(const char *name, struct decision_subject subject)
{
    json_object *event = trace_begin(name);
    record_put_text(event, "rule", subject.rule->name);
    if (subject.rule->is_automatic)
        record_put_text(event, "kernel", subject.kernel);
    record_put_text(event, "key", subject.key);
    return event;
}

/* A variant that cannot run at all is the user's to mend. One that merely loses is not. Of an
 * automatic rule's troubles, only a missing compiler is, which counts as an accident. */
static enum log_level candidate_level(const struct rule *rule,
                                      const struct candidate_result *result, bool had_accident)
{
    if (rule->is_automatic && (result->status != STATUS_COMPILE_FAILED || !had_accident))
        return LOG_DEBUG;
    if (result->status != STATUS_FAULT && result->status != STATUS_TIMEOUT &&
        result->status != STATUS_COMPILE_FAILED)
        return LOG_DEBUG;
    char *topic = text_format("%s %d", text_or_empty(result->label.variant), result->status);
    enum log_level level = topic ? log_warn_once(rule, topic) : LOG_WARN;
    free(topic);
    return level;
}

static void log_candidate(const struct rule *rule, const struct candidate_result *result,
                          bool had_accident)
{
    enum log_level level = candidate_level(rule, result, had_accident);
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

void decision_log_tuned(struct decision_subject subject, const struct decision *decision)
{
    size_t right = 0;
    size_t tried = 0;
    for (size_t i = 0; i < decision->candidate_count; i++) {
        right += decision->candidates[i].status == STATUS_OK;
        tried += decision->candidates[i].status != STATUS_SKIPPED;
        log_candidate(subject.rule, &decision->candidates[i], !decision->lasting);
    }
    char *winner = label_text(decision->winner);
    if (winner)
        log_line(LOG_INFO,
                 SUBJECT_FORMAT ": %s wins%s, %s us against the original's %s us "
                                "(%zu of %zu candidates right, %.0f ms)",
                 SUBJECT_OF(subject), winner, decision->is_interim ? " so far" : "",
                 record_spell_time(decision->winner_us).text,
                 record_spell_time(decision->original_us).text, right, tried, decision->tuning_ms);
    free(winner);
    json_object *event = begin_decision("tuned", subject);
    if (decision->is_interim)
        record_put_flag(event, "interim", true);
    trace_end(
        decision_write(event, decision, DECISION_WINNER | DECISION_TIMES | DECISION_CANDIDATES));
}

void decision_log_cached(struct decision_subject subject, const struct decision *decision)
{
    char *winner = label_text(decision->winner);
    if (winner)
        log_line(LOG_INFO, SUBJECT_FORMAT ": %s, from the cache", SUBJECT_OF(subject), winner);
    free(winner);
    trace_end(decision_write(begin_decision("cached", subject), decision, DECISION_WINNER));
}

void decision_log_declined(struct decision_subject subject, const char *reason,
                           enum log_level level)
{
    log_line(level == LOG_DEBUG || subject.rule->is_automatic ? LOG_INFO : level,
             SUBJECT_FORMAT ": not tuned: %s", SUBJECT_OF(subject), reason);
    json_object *event = begin_decision("declined", subject);
    record_put_text(event, "reason", reason);
    trace_end(event);
}

void decision_log_captured(struct decision_subject subject, const char *path)
{
    log_line(LOG_INFO, SUBJECT_FORMAT ": captured in %s, for `ktune tune`", SUBJECT_OF(subject),
             path);
    json_object *event = begin_decision("captured", subject);
    record_put_text(event, "file", path);
    trace_end(event);
}

void decision_log_adopted(struct decision_subject subject)
{
    log_line(LOG_INFO, SUBJECT_FORMAT ": the winner is in use", SUBJECT_OF(subject));
}

void decision_log_audited(struct decision_subject subject, const char *obstacle)
{
    log_line(LOG_INFO, SUBJECT_FORMAT ": %s%s", SUBJECT_OF(subject),
             obstacle ? "a launch could not be audited: " : "an audit found the winner right",
             text_or_empty(obstacle));
}

void decision_log_withdrawn(struct decision_subject subject, const char *reason,
                            enum log_level level)
{
    log_line(level, SUBJECT_FORMAT ": the original runs from now on: %s", SUBJECT_OF(subject),
             reason);
    json_object *event = begin_decision("withdrawn", subject);
    record_put_text(event, "reason", reason);
    trace_end(event);
}
