#include "preload/library/tuning/decide.h"

#include "policy/base/clock.h"
#include "preload/common/log.h"
#include "preload/library/core/close_on_fork.h"
#include "preload/library/core/state.h"
#include "preload/library/core/stream_use.h"
#include "preload/library/tuning/audit.h"
#include "preload/library/tuning/background_job.h"
#include "preload/library/tuning/decide_in_background.h"
#include "preload/library/tuning/obstacles.h"
#include "preload/library/tuning/pointer_tables.h"
#include "preload/library/tuning/tuner_client.h"

#include <stdlib.h>

/* A graph that is running may have a node that waits for the host, and loading would wait for that.
 * The application has not yet had the chance to let this replay or the last one go on. */
static bool needs_idle_context(const struct undecided_launch *undecided,
                               const struct decision *decision)
{
    const struct node_call *node = call_node(undecided->call);
    return node && !node->is_left_alone && winner_needs_loading(undecided->loaded, decision);
}

static void adopt(struct attempt *attempt, struct decision *decision, bool from_cache)
{
    const struct undecided_launch *undecided = attempt->undecided;
    const char *reason = decision->declined;
    if (reason) {
        attempt_decline(attempt, reason, decision->quiet);
        return;
    }
    if (!from_cache)
        events_tuned(undecided->loaded->kernel, undecided->rule, attempt->key.key, decision);
    if (needs_idle_context(undecided, decision)) {
        if (from_cache)
            events_cached(undecided->loaded->kernel, undecided->rule, attempt->key.key, decision);
        decide_in_background_adopt(attempt, decision);
        return;
    }
    struct error error = {0};
    struct winner *winner;
    if (winner_new(undecided->loaded, undecided->rule,
                   undecided->subkey ? &undecided->subkey->subkey : NULL, decision, &winner,
                   &error) < 0)
        attempt_decline(attempt, error_text(&error), false);
    else if (from_cache)
        events_cached(undecided->loaded->kernel, undecided->rule, attempt->key.key, decision);
    audit_start(winner, attempt, decision, undecided->key_state->missed_cache);
    undecided->key_state->winner = winner;
    undecided->key_state->keeps_original = decision_keeps_original(decision);
    error_clear(&error);
    attempt->decided = true;
}

/* Where a kernel on another stream may be waiting for this launch, the launch goes ahead of the
 * loading, as it did in the cold run. */
static void launch_ahead(struct undecided_launch *undecided, const struct decision *decision)
{
    if (!undecided->launched && !undecided->rule->load_early && !undecided->call->is_first &&
        !call_node(undecided->call) && stream_use_is_elsewhere(call_stream(undecided->call)) &&
        !call_is_captured(undecided->call) && winner_needs_loading(undecided->loaded, decision))
        undecided_launch_run(undecided);
}

static bool adopt_cached(struct attempt *attempt)
{
    struct decision decision;
    if (!attempt->cacheable || !cache_load(&attempt->key, &decision))
        return false;
    bool is_used = !decision.inconclusive || attempt_resume(attempt, &decision);
    if (!decision.inconclusive) {
        launch_ahead(attempt->undecided, &decision);
        adopt(attempt, &decision, true);
    }
    decision_clear(&decision);
    return is_used;
}

/* The launch goes first, since the process that is tuning may be waiting for its result. */
static void await_other_process(struct attempt *attempt, struct cache_lock *lock)
{
    if (!undecided_launch_run(attempt->undecided))
        return;
    double started = clock_now_ms();
    double deadline = started + tuner_client_patience_ms(attempt->key.rule);
    bool has_lock;
    while (!(has_lock = cache_lock_try(lock)) && clock_now_ms() < deadline)
        clock_back_off(started);
    state_spend(clock_now_ms() - started);
    close_on_fork_lock_close(lock, false);
    if (!adopt_cached(attempt) && !has_lock) {
        const char *reason = "another process that is tuning this key has not finished";
        attempt_note(attempt, reason);
        attempt_try_later(attempt, reason, false);
        attempt->decided |= attempt->undecided->key_state->attempts >= ATTEMPT_QUIET_COUNT;
    }
}

static void tune(struct attempt *attempt, struct cache_lock *lock)
{
    struct decision decision = {0};
    json_object *neighbours = attempt->cacheable ? cache_neighbours(&attempt->key) : NULL;
    background_job_finish_soon();
    tuner_client_tune(attempt->undecided, neighbours, &decision);
    json_object_put(neighbours);
    if (attempt->undecided->is_empty && decision.declined)
        decision.inconclusive = decision.quiet = true;
    pointer_tables_report(attempt->undecided->key_state, &decision);
    if (pointer_tables_learn(attempt->undecided)) {
        attempt_note(attempt, POINTER_TABLES_NOTE);
        decision_clear(&decision);
        return;
    }
    struct decision tries = attempt_count_try(attempt);
    decision_keep_tries(&decision, &tries);
    bool stored = attempt->cacheable && cache_keep(&attempt->key, &decision);
    if (!stored)
        attempt_note(attempt, decision.declined);
    close_on_fork_lock_close(lock, stored && !decision.inconclusive);
    if (decision.inconclusive && decision.declined)
        attempt_try_later(attempt, decision.declined, decision.quiet);
    else if (decision.declined || decision.winner.variant)
        adopt(attempt, &decision, false);
    decision_clear(&decision);
}

static void tune_or_await(struct attempt *attempt)
{
    struct cache_lock lock = {.descriptor = -1};
    if (attempt->cacheable)
        close_on_fork_lock_open(&lock, &attempt->key);
    bool has_lock = cache_lock_try(&lock);
    bool decided = has_lock && adopt_cached(attempt);
    if (!has_lock)
        await_other_process(attempt, &lock);
    else if (!decided)
        tune(attempt, &lock);
    close_on_fork_lock_close(&lock, decided && attempt->decided);
}

static void make_attempt(struct attempt *attempt)
{
    struct key_state *key_state = attempt->undecided->key_state;
    struct context *context = attempt->undecided->loaded->context;
    if (!key_state->missed_cache && adopt_cached(attempt))
        return;
    key_state->missed_cache = true;
    if (options_get()->mode == MODE_APPLY) {
        attempt_decline_to_tune(attempt);
    } else if (!call_is_captured(attempt->undecided->call) &&
               !atomic_exchange(&context->tuning, true)) {
        if (options_get()->mode == MODE_CAPTURE)
            attempt_capture(attempt);
        else
            tune_or_await(attempt);
        context->tuning = false;
    }
}

static bool decide(struct undecided_launch *undecided)
{
    char *text = attempt_describe_key(undecided);
    struct attempt attempt = {.undecided = undecided};
    attempt.cacheable =
        loaded_kernel_cache_key(undecided->loaded, undecided->rule, text, &attempt.key);
    attempt_note_inputs(&attempt);
    if (text && (undecided->rule->background || undecided->key_state->arrival))
        decide_in_background(&attempt);
    else if (text)
        make_attempt(&attempt);
    free(text);
    return attempt.decided;
}

/* The graph keeps the original, whatever wins later. */
static void note_graph(const struct undecided_launch *undecided)
{
    if (options_get()->mode == MODE_APPLY ||
        atomic_exchange(&undecided->key_state->noted_graph, true))
        return;
    char *text = attempt_describe_key(undecided);
    struct cache_key key;
    if (loaded_kernel_cache_key(undecided->loaded, undecided->rule, text, &key))
        cache_note_graph(&key);
    free(text);
}

static bool skip_launch(struct key_state *key_state)
{
    unsigned left = key_state->launches_to_skip;
    while (left && !atomic_compare_exchange_weak(&key_state->launches_to_skip, &left, left - 1))
        continue;
    return left;
}

void decide_key(struct undecided_launch *undecided)
{
    struct key_state *key_state = undecided->key_state;
    struct node_call *node = call_node(undecided->call);
    if (node && node->is_left_alone && !node_call_may_keep(undecided->rule))
        return;
    if (node)
        node->is_pending = !undecided->rule->background || key_state->arrival;
    if ((undecided->rule->background && !decide_in_background_is_due(undecided)) ||
        skip_launch(key_state))
        return;
    CUcontext context = undecided->loaded->context->handle;
    int open = KEY_UNDECIDED;
    struct context_guard guard;
    /* A function on another context's stream is the application's mistake. */
    if (context_of_stream(undecided->call->launch.stream) != context ||
        obstacles_decline(undecided->call, undecided->loaded, key_state, undecided->scope) ||
        !context_enter(&guard, context))
        return;
    if (atomic_compare_exchange_strong(&key_state->progress, &open, KEY_DECIDING))
        key_state->progress =
            !skip_launch(key_state) && decide(undecided) ? KEY_DECIDED : KEY_UNDECIDED;
    if (node && key_state->arrival)
        node->is_pending = true;
    if (node && node->is_left_alone && key_state->progress != KEY_DECIDED)
        note_graph(undecided);
    context_leave(&guard);
}

void decide_decline_past_max_keys(const struct loaded_kernel *loaded, const struct key_table *table,
                                  const struct key *key)
{
    struct context_guard guard;
    if (!context_enter(&guard, loaded->context->handle))
        return;
    const struct rule *rule = table->rule;
    char *text = key_text(rule, key->words);
    size_t word = key_table_most_varying_word(table, key);
    char *advice = key_advice(rule, key, word, loaded->kernel->name);
    char *reason =
        text_format("`max_keys` (%u) is reached, as `%s` keeps changing, so further keys "
                    "run the original; %s",
                    rule->max_keys, key_word_name(rule, word), text_or_empty(advice));
    free(advice);
    struct cache_key cache_key;
    if (text && reason) {
        events_declined(loaded->kernel, rule, text, reason, log_warn_once(rule, "max_keys"));
        if (options_get()->mode != MODE_APPLY &&
            loaded_kernel_cache_key(loaded, rule, text, &cache_key))
            cache_note_decline(&cache_key, reason);
    }
    free(reason);
    free(text);
    context_leave(&guard);
}
