#include "preload/library/profile/launch_bytes.h"

#include "policy/buffer_list.h"
#include "policy/lazy.h"
#include "preload/common/options.h"
#include "preload/library/core/state.h"
#include "preload/library/objects/context.h"
#include "preload/library/objects/kernel.h"

#include <pthread.h>
#include <stdlib.h>

/* The shipped rules that fit a kernel. They only tell sizes, and the profile does not name them. */
struct shipped_rules {
    uint64_t kernel; /* Its serial. */
    struct rule_list rules;
    struct parameter_layout *layout; /* Null without rules. */
    UT_hash_handle hh;
};

static struct policy *shipped;
static struct shipped_rules *known; /* Under the object lock. No entry ever changes. */

static void load_shipped(void)
{
    const char *folder = options_get()->places.shipped;
    struct error error = {0};
    if (folder)
        shipped = lazy_policy_new(PYTORCH_POLICY, &(struct policy_places){folder, folder}, &error);
    error_clear(&error);
}

static void match_shipped(const struct kernel *kernel, struct shipped_rules *entry)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_shipped);
    struct kernel_names *names = shipped ? kernel_names_new(kernel->symbol, kernel->name) : NULL;
    struct rule_list *rules = &entry->rules;
    struct error error = {0};
    bool has_layout =
        names && lazy_find_rules(shipped, LAZY_MATCH, names, rules, &error) == 0 && rules->count &&
        (entry->layout = malloc(sizeof *entry->layout)) &&
        parameter_layout_read(entry->layout, kernel->handle, !kernel->context, &error) == 0;
    size_t kept = 0;
    for (size_t i = 0; has_layout && i < rules->count; i++)
        if (signature_fit(&rules->items[i]->signature, entry->layout->sizes, entry->layout->count,
                          &error) == 0)
            rules->items[kept++] = rules->items[i];
    rules->count = kept;
    error_clear(&error);
    kernel_names_free(names);
}

/* Gives the kernel's entry. If it has none, `fresh` becomes that, unless it is null. */
static struct shipped_rules *find(uint64_t kernel, struct shipped_rules *fresh)
{
    struct shipped_rules *found;
    object_lock();
    HASH_FIND(hh, known, &kernel, sizeof kernel, found);
    if (!found && fresh) {
        HASH_ADD(hh, known, kernel, sizeof kernel, fresh);
        found = fresh->hh.tbl ? fresh : NULL;
    }
    object_unlock();
    return found;
}

/* Null when out of memory. */
static const struct shipped_rules *get_shipped(const struct kernel *kernel)
{
    struct shipped_rules *found = find(kernel->serial, NULL);
    struct shipped_rules *fresh = found ? NULL : calloc(1, sizeof *fresh);
    if (!fresh)
        return found;
    fresh->kernel = kernel->serial;
    match_shipped(kernel, fresh);
    found = find(kernel->serial, fresh);
    if (found != fresh) {
        free(fresh->rules.items);
        free(fresh->layout);
        free(fresh);
    }
    return found;
}

static uint64_t add_buffers(const struct signature *signature, const struct scope *scope)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct field *field = &signature->fields[i];
        uint64_t bytes;
        if (field->kind != FIELD_POINTER || field->buffer.ignore || !field_address(field, scope))
            continue;
        if (!field_bytes(field, scope, &bytes) || __builtin_add_overflow(sum, bytes, &sum))
            return 0;
    }
    struct listed_buffer listed = {0};
    int found;
    while ((found = buffer_list_next(signature, scope, &listed)) > 0)
        if (__builtin_add_overflow(sum, listed.bytes, &sum))
            return 0;
    return found == 0 ? sum : 0;
}

/* A rule's sizes are right only for the launches that its `when` admits. */
static uint64_t bytes_by_rules(struct call call, struct rule_list rules,
                               const struct parameter_layout *layout, CUcontext handle)
{
    void *spread[SIGNATURE_MAX_PARAMETERS];
    const struct context *context =
        rules.count && call_unpack(&call, layout, spread) ? context_get(handle) : NULL;
    if (!context)
        return 0;
    const struct scope scope = {.arguments = call.launch.arguments,
                                .shape = &call.launch.shape,
                                .device = &context->limits};
    for (size_t i = 0; i < rules.count; i++)
        if (expression_holds(rules.items[i]->when, &scope))
            return add_buffers(&rules.items[i]->signature, &scope);
    return 0;
}

uint64_t launch_bytes(struct call call, CUcontext context)
{
    const struct kernel *kernel = call.kernel;
    uint64_t bytes = bytes_by_rules(call, (struct rule_list){kernel->rules, kernel->rule_count},
                                    kernel->layout, context);
    const struct shipped_rules *entry = bytes ? NULL : get_shipped(kernel);
    return entry ? bytes_by_rules(call, entry->rules, entry->layout, context) : bytes;
}
