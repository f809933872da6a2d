#include "preload/library/objects/kernel.h"

#include "policy/lazy.h"
#include "preload/common/demangle.h"
#include "preload/common/log.h"
#include "preload/cuda/collective.h"
#include "preload/library/core/state.h"
#include "preload/library/objects/kernel_index.h"
#include "preload/library/objects/unused_rules.h"

#include <stdlib.h>
#include <utlist.h>

static struct pool pool = {.size = sizeof(struct kernel)};
static struct kernel *kernels;
static uint64_t serials;
atomic_uint kernel_removals;

void kernel_free(struct kernel *kernel)
{
    free(kernel->rules);
    free(kernel->layout);
    free(kernel->symbol);
    free(kernel->name);
    free(kernel->traced);
    pool_give(&pool, kernel);
}

static bool identify(struct kernel *kernel)
{
    const char *symbol;
    void *owner;
    CUmodule module;
    if (driver.function_get_name(&symbol, kernel->handle) == CUDA_SUCCESS) {
        if (driver.function_get_module(&module, kernel->handle) != CUDA_SUCCESS ||
            driver.context_get_current(&kernel->context) != CUDA_SUCCESS)
            return false;
        owner = module;
    } else if (driver.kernel_get_name(&symbol, (CUkernel)kernel->handle) == CUDA_SUCCESS) {
        owner = module_library_of((CUkernel)kernel->handle);
    } else {
        return false;
    }
    kernel->module = owner ? module_get(owner, &kernel->context) : NULL;
    kernel->symbol = strdup(symbol);
    kernel->name = demangle(symbol);
    /* The name is for people, and one line of the log. */
    for (char *at = kernel->name; at && (at = strchr(at, '\n'));)
        *at = ' ';
    return kernel->module && kernel->symbol && kernel->name;
}

static int check_fit(struct kernel *kernel, const struct rule *rule, struct error *error)
{
    if (!kernel->layout) {
        struct parameter_layout *layout = malloc(sizeof *layout);
        if (!layout)
            return error_no_memory(error);
        if (parameter_layout_read(layout, kernel->handle, !kernel->context, error) < 0) {
            free(layout);
            return -1;
        }
        kernel->layout = layout;
    }
    return signature_fit(&rule->signature, kernel->layout->sizes, kernel->layout->count, error);
}

static bool add_rule(struct kernel *kernel, const struct rule *rule)
{
    const struct rule **rules = reallocarray(kernel->rules, kernel->rule_count + 1, sizeof *rules);
    if (rules) {
        kernel->rules = rules;
        rules[kernel->rule_count++] = rule;
    }
    return rules != NULL;
}

/* False when out of memory. A kernel whose include has an error gets no rule at all, since later
 * rules might take launches that the include keeps from them. */
static bool find_rules(const struct policy *policy, enum lazy_field field,
                       const struct kernel_names *names, struct rule_list *found)
{
    struct error error = {0};
    bool is_answered = lazy_find_rules(policy, field, names, found, &error) == 0 || error.message;
    if (error.message) {
        found->count = 0;
        log_line(log_warn_once(policy, error.message),
                 "%s\nthat include is rejected; its kernels run untuned", error.message);
    }
    error_clear(&error);
    return is_answered;
}

static void note_lookalike(const struct kernel *kernel, const struct kernel_names *names,
                           const struct policy *policy)
{
    struct rule_list found = {0};
    if (find_rules(policy, LAZY_RESEMBLES, names, &found) && found.count) {
        const struct rule *rule = found.items[0];
        unused_rules_note_match(rule);
        log_line(rule->is_automatic ? LOG_DEBUG : log_warn_once(rule, kernel_names_plain(names)),
                 "%s:%u: the policy knows no kernel with this signature or code, so the "
                 "original runs: %s",
                 rule->file, rule->line, kernel->name);
    }
    free(found.items);
}

static bool is_collective(const struct kernel *kernel)
{
    const char *holder = image_holder(&kernel->module->image);
    return collective_has_kernel(kernel->name, holder ? basename(holder) : "");
}

static bool has_own_rule(const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->rule_count; i++)
        if (!kernel->rules[i]->is_automatic)
            return true;
    return false;
}

static void start_sampling(struct kernel *kernel)
{
    struct kernel_time *time = kernel_time_get(kernel->symbol, kernel->rules[0]);
    kernel->time = time;
    kernel->is_passive = !has_own_rule(kernel) && !(time && time->earlier.has_winner);
}

static bool match_rules(struct kernel *kernel, const struct policy *policy)
{
    struct kernel_names *names = kernel_names_new(kernel->symbol, kernel->name);
    const struct rule *misfit = NULL;
    struct error error = {0};
    struct error unsaid = {0};
    struct rule_list found = {0};
    bool whole = names && find_rules(policy, LAZY_MATCH, names, &found);
    for (size_t i = 0; whole && i < found.count; i++) {
        const struct rule *rule = found.items[i];
        if (rule->is_automatic && is_collective(kernel))
            continue;
        if (rule->has_code && rule->code != module_code(kernel->module)) {
            kernel->passed_over = rule;
            unused_rules_note_other_code(rule);
            continue;
        }
        unused_rules_note_match(rule);
        if (check_fit(kernel, rule, rule->is_automatic ? &unsaid : &error) == 0)
            whole = add_rule(kernel, rule);
        else if (!rule->is_automatic)
            kernel->passed_over = misfit = rule;
    }
    free(found.items);
    /* Overloads have a rule each, so a misfit beside a rule that fits is no mistake. */
    if (misfit)
        log_line(has_own_rule(kernel) ? LOG_DEBUG : log_warn_once(misfit, kernel->symbol),
                 "%s:%u: rule %s is passed over for %s: %s", misfit->file, misfit->line,
                 misfit->name, kernel->name, error_text(&error));
    else if (whole && !has_own_rule(kernel))
        note_lookalike(kernel, names, policy);
    error_clear(&error);
    error_clear(&unsaid);
    if (whole && kernel->rule_count && process_state.is_automatic)
        start_sampling(kernel);
    if (whole)
        unused_rules_note_kernel(names);
    if (names)
        kernel_names_free(names);
    return whole;
}

static struct kernel *find(CUfunction handle)
{
    struct kernel *found;
    HASH_FIND_PTR(kernels, &handle, found);
    return found;
}

/* Gives the record that counts, which is another thread's if that one was first. */
static struct kernel *publish(struct kernel *kernel)
{
    struct kernel *found = find(kernel->handle);
    if (found || !kernel->module->handles)
        return found;
    kernel->serial = ++serials;
    HASH_ADD_PTR(kernels, handle, kernel);
    if (!kernel->hh.tbl)
        return NULL;
    LL_PREPEND(kernel->module->kernels, kernel);
    /* Any kernel's launch may be the first in a context, which early loading has to precede. */
    kernel_index_add(kernel->handle, kernel,
                     (!kernel->rule_count || kernel->is_passive) && !process_state.loads_early,
                     kernel->time);
    return kernel;
}

void kernel_activate(struct kernel *kernel)
{
    if (!kernel->is_passive)
        return;
    object_lock();
    kernel->is_passive = false;
    kernel_index_stop_passing(kernel->handle, kernel);
    object_unlock();
}

struct kernel *kernel_get(CUfunction handle)
{
    struct kernel *found = kernel_index_find(handle);
    if (found)
        return found;
    object_lock();
    found = find(handle);
    object_unlock();
    struct kernel *kernel = found ? NULL : pool_take(&pool);
    if (!kernel)
        return found;
    kernel->handle = handle;
    if (identify(kernel) && (!process_state.policy || match_rules(kernel, process_state.policy))) {
        object_lock();
        found = publish(kernel);
        object_unlock();
    }
    if (found != kernel)
        kernel_free(kernel);
    return found;
}

void kernel_remove(struct kernel *kernel)
{
    kernel_index_remove(kernel->handle);
    kernel_removals++;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds this kernel.
    HASH_DEL(kernels, kernel);
}
