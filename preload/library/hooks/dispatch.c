/* A repeated launch goes from hooks/launch.c to this file, and then through the inline functions of
 * objects/kernel_index.h, loaded_kernel.h, launch_cache.h and cuda/variant_launch.h. */
#include "preload/library/hooks/dispatch.h"

#include "preload/common/log.h"
#include "preload/common/options.h"
#include "preload/library/graphs/replay.h"
#include "preload/library/hooks/bypass.h"
#include "preload/library/hooks/exit.h"
#include "preload/library/hooks/startup.h"
#include "preload/library/objects/scratch_pool.h"
#include "preload/library/objects/subkeys.h"
#include "preload/library/profile/profile.h"
#include "preload/library/profile/sampler.h"
#include "preload/library/tuning/audit.h"
#include "preload/library/tuning/decide.h"
#include "preload/library/tuning/idle_context.h"
#include "preload/library/tuning/load_early.h"
#include "preload/library/tuning/obstacles.h"
#include "preload/library/tuning/snapshot.h"

#include <errno.h>

__attribute__((always_inline)) static inline CUresult
issue(const struct call *call, const struct launch_choice *choice, const struct scope *scope)
{
    struct winner *winner = choice->winner;
    if (!winner || !winner_is_valid(winner))
        return events_launch_original(call);
    const struct variant_launch *prepared = &winner->prepared;
    if (!choice->fits || variant_launch_check_zeroing(prepared, scope) ||
        call_may_join_graph(call) ||
        (prepared->launch_count ? scratch_pool_launch(prepared, &call->launch, scope)
                                : variant_launch_issue(prepared, &call->launch, &choice->shape,
                                                       scope)) != CUDA_SUCCESS)
        return events_launch_original(call);
    if (process_state.reporting)
        events_launch(call, winner, CUDA_SUCCESS);
    return CUDA_SUCCESS;
}

static CUresult choose_for_node(const struct call *call, struct launch_choice choice,
                                struct winner *winner, const struct scope *scope)
{
    choice.winner =
        winner && !variant_launch_check_zeroing(&winner->prepared, scope) ? winner : NULL;
    *call->node->choice = choice;
    CUresult result = CUDA_SUCCESS;
    if (choice.winner)
        audit_use_launch(winner, call, scope, &result);
    return result;
}

__attribute__((cold, noinline)) static CUresult
launch_sampled(const struct call *call, struct launch_choice choice, const struct scope *scope)
{
    struct winner *winner =
        choice.winner && choice.fits && winner_is_valid(choice.winner) ? choice.winner : NULL;
    CUresult result = CUDA_SUCCESS;
    if (call_node(call))
        return choose_for_node(call, choice, winner, scope);
    enum audit_use use = winner ? audit_use_launch(winner, call, scope, &result) : AUDIT_NOTHING;
    if (use == AUDIT_NOTHING) {
        struct sample *sample =
            sampler_start(call, (struct time_sample){.speedup = winner ? winner->speedup : 1,
                                                     .overlap_us = winner ? winner->overlap_us : 0,
                                                     .is_undecided = choice.is_undecided});
        result = issue(call, &choice, scope);
        sampler_stop(sample, call, result);
        return result;
    }
    if (use != AUDIT_LAUNCHED) {
        result =
            use == AUDIT_TIME_WINNER ? issue(call, &choice, scope) : events_launch_original(call);
        audit_end_timing(winner, call, result == CUDA_SUCCESS);
    }
    kernel_time_pass_turn(call->kernel->time);
    return result;
}

__attribute__((always_inline)) static inline CUresult
launch_chosen(const struct call *call, const struct launch_choice *choice,
              const struct scope *scope)
{
    return call->is_sampled ? launch_sampled(call, *choice, scope) : issue(call, choice, scope);
}

static CUresult launch_original(const struct call *call, bool is_undecided)
{
    return launch_chosen(call, &(struct launch_choice){.is_undecided = is_undecided}, NULL);
}

/* For one that was made while its key was being decided. */
static CUresult result_of(const struct undecided_launch *undecided)
{
    if (undecided->call->is_sampled && !call_node(undecided->call))
        kernel_time_pass_turn(undecided->call->kernel->time);
    return undecided->result;
}

/* From now on, launches with these inputs all come to this winner, or to the original. The
 * inputs are null for a launch that cannot be remembered. */
static CUresult choose(const struct call *call, struct loaded_kernel *loaded, struct winner *winner,
                       const struct scope *scope, const struct launch_inputs *inputs)
{
    struct launch_choice choice = {.winner = winner};
    choice.fits = winner && !variant_launch_shape(&winner->prepared, scope, &choice.shape);
    if (inputs)
        launch_cache_add(&loaded->cache, inputs, &choice);
    return launch_chosen(call, &choice, scope);
}

__attribute__((always_inline)) static inline bool
admits(struct winner *winner, const struct scope *scope, struct launch_choice *choice)
{
    choice->fits = winner && !variant_launch_shape(&winner->prepared, scope, &choice->shape);
    choice->winner = choice->fits ? winner : NULL;
    return choice->fits;
}

__attribute__((noinline)) static CUresult refine_and_launch(const struct call *call,
                                                            struct loaded_kernel *loaded,
                                                            struct key_state *key_state,
                                                            struct subkey_state *subkey,
                                                            const struct scope *scope)
{
    if (!subkey && obstacles_decline(call, loaded, key_state, scope))
        return launch_original(call, false);
    bool became_full = false;
    if (!subkey || key_is_decided(subkey->state))
        subkey = subkeys_refine(key_state, subkey, loaded, scope, &became_full);
    if (became_full)
        log_line(key_state->table->rule->is_automatic
                     ? LOG_INFO
                     : log_warn_once(key_state->table->rule, "max_keys"),
                 "%s: `max_keys` is reached, so launches whose pointers share allocations in other "
                 "ways run the original",
                 key_state->table->rule->name);
    if (!subkey)
        return launch_original(call, false);
    if (!key_is_decided(subkey->state)) {
        struct undecided_launch undecided = {call,          loaded, key_state->table->rule,
                                             subkey->state, scope,  .subkey = subkey};
        decide_key(&undecided);
        if (undecided.launched)
            return result_of(&undecided);
    }
    bool is_decided = key_is_decided(subkey->state);
    struct winner *winner = subkey->state->winner;
    struct launch_choice choice = {.is_undecided = !is_decided};
    if (!admits(winner, scope, &choice) && !(is_decided && subkey->state->keeps_original))
        admits(winner ? winner->general : subkey->fallback, scope, &choice);
    return launch_chosen(call, &choice, scope);
}

__attribute__((noinline)) static CUresult launch_by_subkey(const struct call *call,
                                                           struct loaded_kernel *loaded,
                                                           struct key_state *key_state,
                                                           const struct scope *scope)
{
    struct subkey_state *subkey =
        subkeys_find(key_state, loaded->context->handle, scope->arguments);
    struct launch_choice choice;
    choice.is_undecided = false;
    if (subkey && key_is_decided(subkey->state) &&
        (admits(subkey->state->winner, scope, &choice) ||
         (!subkey->state->winner && !subkey->fallback)))
        return launch_chosen(call, &choice, scope);
    return refine_and_launch(call, loaded, key_state, subkey, scope);
}

/* By an automatic rule. */
static bool is_wanted(const struct kernel *kernel, const struct rule *rule)
{
    const struct kernel_time *time = kernel->time;
    return time && time->is_hot && !(rule->recompiles && kernel->examination == EXAMINATION_FAILED);
}

__attribute__((noinline)) static CUresult follow_rules(const struct call *call,
                                                       struct loaded_kernel *loaded,
                                                       const struct scope *scope,
                                                       const struct launch_inputs *inputs)
{
    size_t rule_index = kernel_find_rule(call->kernel, scope);
    struct key_table *table = &loaded->key_tables[rule_index];
    struct key key;
    if (rule_index == call->kernel->rule_count || !table->rule->variant_count ||
        (!table->rule->deterministic && options_get()->deterministic) ||
        !key_evaluate(table->rule, scope, &key))
        return choose(call, loaded, NULL, scope, inputs);
    if (table->rule->is_automatic && !is_wanted(call->kernel, table->rule))
        return launch_original(call, call->kernel->examination != EXAMINATION_FAILED);
    struct key_state *key_state = key_table_find(table, &key);
    bool became_full = false;
    if (!key_state)
        key_state = key_table_add(table, &key, &became_full);
    if (became_full)
        decide_decline_past_max_keys(loaded, table, &key);
    if (!key_state)
        return launch_original(call, false);
    if (table->rule->recompiles) {
        if (inputs)
            launch_cache_add(&loaded->cache, inputs,
                             &(struct launch_choice){.key_state = key_state, .has_subkeys = true});
        return launch_by_subkey(call, loaded, key_state, scope);
    }
    if (!key_is_decided(key_state)) {
        struct undecided_launch undecided = {.call = call,
                                             .loaded = loaded,
                                             .rule = table->rule,
                                             .key_state = key_state,
                                             .scope = scope};
        decide_key(&undecided);
        if (undecided.launched)
            return result_of(&undecided);
    }
    return key_is_decided(key_state) ? choose(call, loaded, key_state->winner, scope, inputs)
                                     : launch_original(call, true);
}

__attribute__((always_inline)) static inline CUresult route(struct call *call)
{
    struct kernel *kernel = call->kernel;
    void *spread[SIGNATURE_MAX_PARAMETERS];
    if (!kernel || !kernel->rule_count ||
        (atomic_load_explicit(&kernel->is_passive, memory_order_relaxed) && !call->is_sampled) ||
        !call_unpack(call, kernel->layout, spread))
        return launch_original(call, false);
    struct loaded_kernel *loaded = loaded_kernel_get(kernel, call->launch.stream);
    if (!loaded)
        return launch_original(call, false);
    struct scope scope = {
        .arguments = call->launch.arguments,
        .shape = &call->launch.shape,
        .device = loaded->original.device,
    };
    struct launch_inputs inputs;
    if (!launch_cache_read_inputs(&loaded->cache, &scope, &inputs))
        return follow_rules(call, loaded, &scope, NULL);
    struct launch_choice choice;
    if (!launch_cache_find(&loaded->cache, &inputs, &choice))
        return follow_rules(call, loaded, &scope, &inputs);
    return choice.has_subkeys ? launch_by_subkey(call, loaded, choice.key_state, &scope)
                              : launch_chosen(call, &choice, &scope);
}

__attribute__((cold, noinline)) static CUresult dispatch_slowly(struct call *call)
{
    if (!call->launch.function || !startup_ensure())
        return call_forward(call);
    int saved_errno = errno;
    bypass_note_launch();
    idle_context_await_loading();
    exit_enter_launch();
    /* Ahead of the launch, so that no other thread loads code behind it unawares. Noting a thread's
     * own stream counts as several, which the process's first launch need not mind. */
    call->is_first = stream_use == STREAM_USE_NONE;
    stream_use_note(call_stream(call));
    objects_pin();
    snapshot_reap();
    if (process_state.loads_early)
        load_early_run(call->stream);
    call->kernel = kernel_get(call->launch.function);
    call->is_sampled = call->kernel && !kernel_count_launch(call->kernel) &&
                       kernel_time_claim_turn(call->kernel->time);
    CUresult result = process_state.profiling ? profile_launch(call) : route(call);
    objects_unpin();
    exit_leave_launch();
    errno = saved_errno;
    return result;
}

CUresult dispatch(struct call *call)
{
    if (!atomic_load_explicit(&process_state.slow_path_reasons, memory_order_acquire) &&
        stream_use_is_noted(call_stream(call)) &&
        (!process_state.loads_early || load_early_is_done(call->stream)))
        call->kernel = kernel_index_find(call->launch.function);
    return call->kernel && kernel_count_launch(call->kernel) ? route(call) : dispatch_slowly(call);
}

CUresult dispatch_node(struct call *call)
{
    /* A graph may be instantiated before the context's first launch. */
    if (process_state.loads_early)
        load_early_run(call->stream);
    return route(call);
}

CUresult dispatch_graph(CUgraphExec handle, CUstream stream, bool per_thread)
{
    struct graph_call call = {handle, stream, per_thread, stream_use == STREAM_USE_NONE,
                              dispatch_node};
    if (!startup_ensure())
        return replay_forward(&call);
    int saved_errno = errno;
    bypass_note_launch();
    dispatch_note_work(stream_resolve(stream, per_thread));
    exit_enter_launch();
    snapshot_reap();
    CUresult result = replay_launch(&call);
    exit_leave_launch();
    errno = saved_errno;
    return result;
}

void dispatch_note_work(CUstream stream)
{
    if (!startup_ensure())
        return;
    int saved_errno = errno;
    idle_context_await_loading();
    if (process_state.loads_early) {
        objects_pin();
        load_early_run(stream);
        objects_unpin();
    }
    errno = saved_errno;
    stream_use_note(stream);
}
