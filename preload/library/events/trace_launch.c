#include "preload/library/events/trace_launch.h"

#include "preload/cache/decision.h"
#include "preload/common/trace.h"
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

static const char *variant_field(struct winner *winner)
{
    if (!winner)
        return ",\"variant\":\"" DECISION_ORIGINAL "\"";
    if (winner->traced)
        return winner->traced;
    return keep(&winner->traced, spell_text("variant", winner->prepared.variant->name));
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

static char *put_geometry(char *end, const struct call *call)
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

void trace_launch(const struct call *call, struct winner *winner, CUresult result)
{
    char numbers[10 * (MAX_DIGITS + sizeof "{\"event\":\"launch\",\"pid\":")];
    char *end = numbers + sizeof numbers;
    char *geometry = put_geometry(end, call);
    char *opening = put_opening(geometry);
    char *error = result == CUDA_SUCCESS ? NULL : spell_text("error", driver_result_name(result));
    const struct iovec parts[] = {
        {opening, (size_t)(geometry - opening)},
        part_of(kernel_fields(call->kernel)),
        {geometry, (size_t)(end - geometry)},
        part_of(variant_field(winner)),
        part_of(error ? error : ""),
        part_of("}\n"),
    };
    if (parts[1].iov_base && parts[3].iov_base)
        trace_queue_put(parts, COUNT_OF(parts));
    free(error);
}
