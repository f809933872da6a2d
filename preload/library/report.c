#include "preload/library/report.h"

#include "preload/common/announce.h"
#include "preload/common/decision.h"
#include "preload/common/trace.h"
#include "preload/library/journal.h"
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
