#include "preload/library/report.h"

#include "preload/common/announce.h"
#include "preload/common/decision.h"
#include "preload/common/trace.h"
#include "preload/library/journal.h"
#include "preload/library/launch_line.h"

static void log_launch(const struct call *call, const struct winner *winner, CUresult result)
{
    const char *name = call->kernel ? call->kernel->name : "?";
    const char *variant = winner ? winner->binding.variant->name : DECISION_ORIGINAL;
    const struct shape *shape = &call->launch.shape;
    log_line(LOG_DEBUG, "launch %s grid=%ux%ux%u block=%ux%ux%u shared=%u stream=%#jx: %s%s%s",
             name, shape->grid[0], shape->grid[1], shape->grid[2], shape->block[0], shape->block[1],
             shape->block[2], shape->shared, (uintmax_t)(uintptr_t)call->stream, variant,
             result ? ", " : "", result ? driver_result_name(result) : "");
}

void report_launch(const struct call *call, struct winner *winner, CUresult result)
{
    if (log_enabled(LOG_DEBUG))
        log_launch(call, winner, result);
    if (trace_is_on())
        launch_line_write(call, winner, result);
}

static void journal_winner(const char *event, const struct rule *rule, json_object *decision)
{
    char *winner = decision_label(rule, decision, "winner");
    journal_event(event, rule->name, winner, decision);
    free(winner);
}

void report_tuned(const struct rule *rule, const char *key, json_object *decision)
{
    announce_tuned(rule, key, decision);
    journal_winner("tuned", rule, decision);
}

void report_cached(const struct rule *rule, const char *key, json_object *decision)
{
    announce_cached(rule, key, decision);
    journal_winner("cached", rule, decision);
}

void report_declined(const struct rule *rule, const char *key, const char *reason,
                     enum log_level level)
{
    announce_declined(rule, key, reason, level);
    journal_event("declined", rule->name, reason, NULL);
}
