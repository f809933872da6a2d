#include "preload/library/tuning/obstacles.h"

#include "policy/buffer_list.h"
#include "preload/cache/store.h"
#include "preload/common/log.h"
#include "preload/library/events/events.h"
#include "preload/library/objects/allocations.h"

#include <stdlib.h>

/* A buffer of at most this size that trials do not compare is a flag, and may lie anywhere. */
#define FLAG_BYTES 256

/* An argument that points elsewhere than into the GPU's own memory. */
struct distant_pointer {
    size_t parameter;
    const struct field *field; /* Null where the rule does not declare it. */
    unsigned location;
};

static bool bears_on_time(const struct field *field, const struct scope *scope)
{
    uint64_t bytes;
    if (field->kind != FIELD_POINTER)
        return false;
    if (!field->buffer.count || !field_bytes(field, scope, &bytes))
        return true;
    return bytes > (field->buffer.ignore || field->buffer.is_volatile ? FLAG_BYTES : 0);
}

static bool is_distant(const struct loaded_kernel *loaded, uint64_t address, unsigned *location)
{
    *location = allocation_location(allocations_find_once(loaded->context->handle, address));
    return *location != LOCATION_NONE &&
           *location != LOCATION_FIRST_GPU + (unsigned)loaded->context->device;
}

static bool find_distant_pointer(const struct loaded_kernel *loaded, const struct rule *rule,
                                 const struct scope *scope, struct distant_pointer *found)
{
    const struct parameter_layout *layout = loaded->original.layout;
    for (size_t i = 0; i < layout->count; i++) {
        uint64_t word;
        for (size_t at = round_up(layout->offsets[i], sizeof word) - layout->offsets[i];
             at + sizeof word <= layout->sizes[i]; at += sizeof word) {
            const struct field *field = signature_field_in_word(&rule->signature, i, at);
            memcpy(&word, (const char *)scope->arguments[i] + at, sizeof word);
            if (!word || (field && !bears_on_time(field, scope)))
                continue;
            *found = (struct distant_pointer){.parameter = i, .field = field};
            if (is_distant(loaded, word, &found->location))
                return true;
        }
    }
    for (struct listed_buffer listed = {0};
         buffer_list_next(&rule->signature, scope, &listed) > 0;) {
        *found = (struct distant_pointer){.field = &rule->signature.lists[listed.list].field};
        if (is_distant(loaded, listed.address, &found->location))
            return true;
    }
    return false;
}

static char *describe_pointer(const struct distant_pointer *pointer)
{
    struct text_builder text = {0};
    if (pointer->field)
        text_append_format(&text, "`%s`", pointer->field->name);
    else
        text_append_format(&text, "parameter %zu", pointer->parameter + 1);
    text_append_format(
        &text,
        " points into %s, and trials can time only the GPU's own; keep the data there, as "
        "with cudaMalloc, or if it is only a flag, give it a size and name it in `ignore`",
        allocation_location_name(pointer->location));
    return text_finish(&text);
}

/* Takes the reason over. */
static void report(const struct loaded_kernel *loaded, const struct key_state *key_state,
                   const char *topic, char *reason)
{
    const struct rule *rule = key_state->table->rule;
    char *text = key_text(rule, key_state->words);
    struct context_guard guard;
    if (text && reason && context_enter(&guard, loaded->context->handle)) {
        struct cache_key key;
        events_declined(loaded->kernel, rule, text, reason, log_warn_once(rule, topic));
        if (options_get()->mode != MODE_APPLY && loaded_kernel_cache_key(loaded, rule, text, &key))
            cache_note_decline(&key, reason);
        context_leave(&guard);
    }
    free(reason);
    free(text);
}

bool obstacles_exist(const struct call *call, const struct loaded_kernel *loaded,
                     const struct rule *rule, const struct scope *scope)
{
    struct distant_pointer pointer;
    return launch_find_unknown_attribute(&call->launch) ||
           find_distant_pointer(loaded, rule, scope, &pointer);
}

bool obstacles_decline(const struct call *call, const struct loaded_kernel *loaded,
                       struct key_state *key_state, const struct scope *scope)
{
    struct distant_pointer pointer;
    const CUlaunchAttribute *unknown = launch_find_unknown_attribute(&call->launch);
    if (!unknown && !find_distant_pointer(loaded, key_state->table->rule, scope, &pointer))
        return false;
    if (atomic_exchange(&key_state->noted_obstacle, true))
        return true;
    if (unknown)
        report(loaded, key_state, "attribute",
               text_format("the launch has attribute %d, which is newer than this ktune, so trials "
                           "cannot repeat it",
                           (int)unknown->id));
    else
        report(loaded, key_state, "location", describe_pointer(&pointer));
    return true;
}
