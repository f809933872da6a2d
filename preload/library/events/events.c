#include "preload/library/events/events.h"

#include "preload/cache/decision.h"
#include "preload/cache/decision_log.h"
#include "preload/common/log.h"
#include "preload/common/trace.h"
#include "preload/library/core/state.h"
#include "preload/library/events/journal_writer.h"
#include "preload/library/events/trace_launch.h"

#include <stdlib.h>

static void log_launch(const struct call *call, const struct winner *winner, CUresult result)
{
    const char *name = call->kernel ? call->kernel->name : "?";
    const char *variant = winner ? winner->prepared.variant->name : DECISION_ORIGINAL;
    const struct shape *shape = &call->launch.shape;
    log_line(LOG_DEBUG, "launch %s grid=%ux%ux%u block=%ux%ux%u shared=%u stream=%#jx: %s%s%s",
             name, shape->grid[0], shape->grid[1], shape->grid[2], shape->block[0], shape->block[1],
             shape->block[2], shape->shared, (uintmax_t)(uintptr_t)call->stream, variant,
             result ? ", " : "", result ? driver_result_name(result) : "");
}

void events_launch(const struct call *call, struct winner *winner, CUresult result)
{
    if (log_enabled(LOG_DEBUG))
        log_launch(call, winner, result);
    if (trace_is_on())
        trace_launch(call, winner, result);
}

static void journal_winner(const char *event, const struct rule *rule, json_object *decision)
{
    char *winner = decision_label(rule, decision, "winner");
    journal_event(event, rule->name, winner, decision);
    free(winner);
}

void events_tuned(const struct rule *rule, const char *key, json_object *decision)
{
    decision_log_tuned(rule, key, decision);
    journal_winner("tuned", rule, decision);
}

void events_cached(const struct rule *rule, const char *key, json_object *decision)
{
    decision_log_cached(rule, key, decision);
    journal_winner("cached", rule, decision);
}

void events_declined(const struct rule *rule, const char *key, const char *reason,
                     enum log_level level)
{
    decision_log_declined(rule, key, reason, level);
    journal_event("declined", rule->name, reason, NULL);
}

CUresult events_launch_original(const struct call *call)
{
    CUresult result = call_forward(call);
    if (process_state.reporting)
        events_launch(call, NULL, result);
    return result;
}
