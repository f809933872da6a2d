#include "preload/library/report.h"

#include "preload/common/decision.h"
#include "preload/common/trace.h"
#include "preload/library/kernel.h"

static void log_launch(const struct call *call, const char *name, const char *variant,
                       CUresult result)
{
    const struct shape *shape = &call->launch.shape;
    log_line(LOG_DEBUG, "launch %s grid=%ux%ux%u block=%ux%ux%u shared=%u stream=%#jx: %s%s%s",
             name, shape->grid[0], shape->grid[1], shape->grid[2], shape->block[0], shape->block[1],
             shape->block[2], shape->shared, (uintmax_t)(uintptr_t)call->stream, variant,
             result ? ", " : "", result ? driver_result_name(result) : "");
}

void report_launch(const struct call *call, const struct candidate *candidate, CUresult result)
{
    const struct kernel *kernel = call->kernel;
    const char *name = kernel ? kernel->name : "?";
    const char *variant = candidate ? candidate->variant->name : DECISION_ORIGINAL;
    log_launch(call, name, variant, result);
    json_object *event = trace_begin("launch");
    if (!event)
        return;
    record_put_text(event, "kernel", name);
    record_put_text(event, "symbol", kernel ? kernel->symbol : "?");
    if (kernel && module_code(kernel->module))
        record_put_hash(event, "code", module_code(kernel->module));
    record_put_triple(event, "grid", call->launch.shape.grid);
    record_put_triple(event, "block", call->launch.shape.block);
    record_put_integer(event, "shared", call->launch.shape.shared);
    record_put_integer(event, "stream", (intptr_t)call->stream);
    record_put_text(event, "variant", variant);
    if (result != CUDA_SUCCESS)
        record_put_text(event, "error", driver_result_name(result));
    trace_end(event);
}

static json_object *begin_decision(const char *name, const struct rule *rule, const char *key)
{
    json_object *event = trace_begin(name);
    record_put_text(event, "rule", rule->name);
    record_put_text(event, "key", key);
    return event;
}

/* The caller frees it. */
static char *label_of(const struct rule *rule, json_object *record, const char *name)
{
    struct candidate candidate;
    char *text =
        decision_get_candidate(record, name, rule, &candidate) ? candidate_text(&candidate) : NULL;
    return text ? text : strdup(record_text_or(record, name, ""));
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
    char *label = log_enabled(level) ? label_of(rule, candidate, "variant") : NULL;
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

void report_tuned(const struct rule *rule, const char *key, json_object *decision)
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
    char *winner = label_of(rule, decision, "winner");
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
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        record_share(event, fields[i], decision);
    trace_end(event);
}

void report_cached(const struct rule *rule, const char *key, json_object *decision)
{
    char *winner = label_of(rule, decision, "winner");
    if (winner)
        log_line(LOG_INFO, "%s [%s]: %s, from the cache", rule->name, key, winner);
    free(winner);
    json_object *event = begin_decision("cached", rule, key);
    record_share(event, "winner", decision);
    record_share(event, "params", decision);
    trace_end(event);
}

void report_declined(const struct rule *rule, const char *key, const char *reason,
                     enum log_level level)
{
    log_line(level == LOG_DEBUG ? LOG_INFO : level, "%s [%s]: not tuned: %s", rule->name, key,
             reason);
    json_object *event = begin_decision("declined", rule, key);
    record_put_text(event, "reason", reason);
    trace_end(event);
}
