#include "preload/library/tuning/load_early.h"

#include "policy/base/clock.h"
#include "preload/cache/store.h"
#include "preload/common/log.h"
#include "preload/library/core/state.h"
#include "preload/library/objects/winner.h"

#include <stdlib.h>

/* How long a launch waits for another thread's loading. */
#define PATIENCE_MS 10000

/* Which module the winner belongs to shows only at its launch, so it is loaded in any that has it.
 * Without a context the handles are libraries. */
static void load_own_function(CUcontext context, const char *symbol)
{
    void **handles = module_list(context);
    for (size_t i = 0; handles && handles[i]; i++) {
        CUkernel kernel;
        CUfunction function;
        bool found = context
                         ? driver.module_get_function(&function, handles[i], symbol) == CUDA_SUCCESS
                         : driver.library_get_kernel(&kernel, handles[i], symbol) == CUDA_SUCCESS &&
                               driver.kernel_get_function(&function, kernel) == CUDA_SUCCESS;
        if (found)
            driver.function_load(function);
    }
    free(handles);
}

static void load_decision(const struct cache_entry *entry, void *argument)
{
    const struct decision *decision = &entry->decision;
    struct context *context = argument;
    const char *symbol = decision->function;
    struct error error = {0};
    if (symbol && !decision->message.blob.size) {
        load_own_function(context->handle, symbol);
        load_own_function(NULL, symbol);
    } else if (symbol && winner_load(context, decision, &error) < 0) {
        log_line(log_warn_once(NULL, "early"), "`load: early`: %s", error_text(&error));
    }
    error_clear(&error);
}

static void load_rules(struct context *context)
{
    struct context_guard guard;
    if (!context_enter(&guard, context->handle))
        return;
    for (size_t i = 0; i < process_state.policy->rule_count; i++) {
        struct cache_key key = {.gpu = context->description,
                                .rule = &process_state.policy->rules[i]};
        if (key.rule->load_early && state_sources(key.rule, &key.sources))
            cache_visit(&key, load_decision, context);
    }
    context_leave(&guard);
}

/* The context in which this thread last found the loading done. A handle may come back. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    CUcontext handle;
    unsigned endings;
} done;

bool load_early_is_done(CUstream stream)
{
    return done.endings == context_endings && done.handle == context_of_stream(stream);
}

void load_early_run(CUstream stream)
{
    if (load_early_is_done(stream))
        return;
    unsigned endings = context_endings;
    CUcontext handle = context_of_stream(stream);
    struct context *context = handle ? context_get(handle) : NULL;
    if (!context)
        return;
    if (!atomic_exchange(&context->early_begun, true)) {
        load_rules(context);
        context->early_ended = true;
    }
    double started = clock_now_ms();
    while (!context->early_ended && clock_now_ms() < started + PATIENCE_MS)
        clock_back_off(started);
    done.handle = handle;
    done.endings = endings;
}
