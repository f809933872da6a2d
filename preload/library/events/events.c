#include "preload/library/events/events.h"

#include "preload/cache/decision_log.h"
#include "preload/common/log.h"
#include "preload/common/trace.h"
#include "preload/library/core/state.h"
#include "preload/library/events/journal_writer.h"
#include "preload/library/events/trace_queue.h"

#include <stdlib.h>

#define MAX_DIGITS 20

/* A record's fields, each after a comma. It releases the record. Null when out of memory. */
static char *spell_fields(json_object *record)
{
    const char *text = record_print(record);
    size_t length = text ? strlen(text) : 0;
    char *fields = length > strlen("{}") ? strndup(text, length - 1) : NULL;
    if (fields)
        *fields = ',';
    json_object_put(record);
    return fields;
}

static char *spell_text(const char *name, const char *text)
{
    json_object *record = json_object_new_object();
    record_put_text(record, name, text);
    return spell_fields(record);
}

/* Gives the text that counts, which is another thread's if that one was first. */
static char *keep(_Atomic(char *) *place, char *text)
{
    char *earlier = NULL;
    if (atomic_compare_exchange_strong(place, &earlier, text))
        return text;
    free(text);
    return earlier;
}

static const char *kernel_fields(struct kernel *kernel)
{
    if (!kernel)
        return ",\"kernel\":\"?\",\"symbol\":\"?\"";
    if (kernel->traced)
        return kernel->traced;
    json_object *record = json_object_new_object();
    record_put_text(record, "kernel", kernel->name);
    record_put_text(record, "symbol", kernel->symbol);
    if (module_code(kernel->module))
        record_put_hash(record, "code", module_code(kernel->module));
    return keep(&kernel->traced, spell_fields(record));
}

static const char *variant_fields(struct winner *winner)
{
    if (!winner)
        return ",\"variant\":\"" DECISION_ORIGINAL "\"";
    if (winner->traced)
        return winner->traced;
    json_object *record = json_object_new_object();
    record_put_text(record, "variant", winner->prepared.variant->name);
    record_put_text(record, "rule", winner->prepared.rule->name);
    return keep(&winner->traced, spell_fields(record));
}

/* Writes backwards from `end`, and gives the new start. */
static inline char *put_number(char *end, const char *lead, uint64_t number)
{
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    size_t length = strlen(lead);
    mempcpy(end - length, lead, length);
    return end - length;
}

static inline char *put_triple(char *end, const char *lead, const uint32_t *sizes)
{
    *--end = ']';
    return put_number(put_number(put_number(end, ",", sizes[2]), ",", sizes[1]), lead, sizes[0]);
}

static char *put_opening(char *end)
{
    end = put_number(end, ",\"time_us\":", (uint64_t)trace_time_us());
    return put_number(end, "{\"event\":\"launch\",\"pid\":", (uint64_t)trace_queue_process());
}

static char *put_shape(char *end, const struct call *call)
{
    const struct shape *shape = &call->launch.shape;
    end = put_number(end, ",\"stream\":", (uintptr_t)call->stream);
    end = put_number(end, ",\"shared\":", shape->shared);
    end = put_triple(end, ",\"block\":[", shape->block);
    return put_triple(end, ",\"grid\":[", shape->grid);
}

static struct iovec part_of(const char *text)
{
    return (struct iovec){(char *)text, text ? strlen(text) : 0};
}

static const char *graph_field(const struct call *call)
{
    return call->entry == CALL_NODE    ? ",\"replayed\":true"
           : call_may_join_graph(call) ? ",\"captured\":true"
                                       : "";
}

/* A null winner is the original. */
static void trace_launch(const struct call *call, struct winner *winner, CUresult result)
{
    char numbers[10 * (MAX_DIGITS + sizeof "{\"event\":\"launch\",\"pid\":")];
    char *end = numbers + sizeof numbers;
    char *shape = put_shape(end, call);
    char *opening = put_opening(shape);
    char *error = result == CUDA_SUCCESS ? NULL : spell_text("error", driver_result_name(result));
    const struct iovec parts[] = {
        {opening, (size_t)(shape - opening)},
        part_of(kernel_fields(call->kernel)),
        {shape, (size_t)(end - shape)},
        part_of(variant_fields(winner)),
        part_of(graph_field(call)),
        part_of(error ? error : ""),
        part_of("}\n"),
    };
    if (parts[1].iov_base && parts[3].iov_base)
        trace_queue_put(parts, COUNT_OF(parts));
    free(error);
}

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

static void note_gain(const struct kernel *kernel, const struct rule *rule,
                      const struct decision *decision)
{
    kernel_time_note(kernel->time, rule,
                     decision_keeps_original(decision) ? "no candidate was faster"
                     : rule->background                ? "its winner could not be loaded in time"
                                                       : NULL);
}

void events_tuned(const struct kernel *kernel, const struct rule *rule, const char *key,
                  const struct decision *decision)
{
    note_gain(kernel, rule, decision);
    struct decision_subject subject = {rule, kernel->name, key};
    decision_log_tuned(subject, decision);
    journal_decision("tuned", subject, decision, NULL);
}

void events_cached(const struct kernel *kernel, const struct rule *rule, const char *key,
                   const struct decision *decision)
{
    note_gain(kernel, rule, decision);
    struct decision_subject subject = {rule, kernel->name, key};
    decision_log_cached(subject, decision);
    journal_decision("cached", subject, decision, NULL);
}

void events_declined(const struct kernel *kernel, const struct rule *rule, const char *key,
                     const char *reason, enum log_level level)
{
    kernel_time_note(kernel->time, rule, reason);
    struct decision_subject subject = {rule, kernel->name, key};
    /* One warning serves for all of a framework's kernels, and is given under `auto` too. */
    if (image_reason_is_advice(reason)) {
        log_line(log_warn_once(NULL, reason), "%s is not tuned: %s", kernel->name, reason);
        level = LOG_INFO;
    }
    decision_log_declined(subject, reason, level);
    journal_decision("declined", subject, NULL, reason);
}

void events_adopted(const struct kernel *kernel, const struct rule *rule, const char *key)
{
    kernel_time_note(kernel->time, rule, NULL);
    decision_log_adopted((struct decision_subject){rule, kernel->name, key});
}

void events_audited(const struct winner *winner, const char *key, const char *obstacle)
{
    decision_log_audited(
        (struct decision_subject){winner->prepared.rule, winner->loaded->kernel->name, key},
        obstacle);
}

void events_withdrawn(const struct kernel *kernel, const struct rule *rule, const char *key,
                      const char *reason, enum log_level level)
{
    kernel_time_note(kernel->time, rule, reason);
    struct decision_subject subject = {rule, kernel->name, key};
    decision_log_withdrawn(subject, reason, level);
    journal_decision("withdrawn", subject, NULL, reason);
}

void events_run_ended(void)
{
    struct program_usage usage;
    if (!kernel_time_sum_up(&usage))
        return;
    journal_usage(&usage);
    if (options_get()->mode != MODE_APPLY)
        usage_add_run(&usage);
    for (size_t i = 0; i < usage.kernel_count; i++)
        free((char *)usage.kernels[i].reason);
    usage_clear(&usage);
}

CUresult events_launch_original(const struct call *call)
{
    CUresult result = call_forward(call);
    /* A node is told of with the rest of its graph. */
    if (process_state.reporting && !call_node(call))
        events_launch(call, NULL, result);
    return result;
}
