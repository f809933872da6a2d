#include "preload/library/tuning/decide.h"

#include "policy/base/clock.h"
#include "policy/base/hash.h"
#include "preload/common/log.h"
#include "preload/library/core/close_on_fork.h"
#include "preload/library/core/state.h"
#include "preload/library/core/stream_use.h"
#include "preload/library/tuning/obstacles.h"
#include "preload/library/tuning/save_capture.h"
#include "preload/library/tuning/tuner_client.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Launches 1, 2, 4, 8 and so on of a key are tried. The user is told once the first four have
 * failed. */
#define MAX_ATTEMPTS 31
#define QUIET_ATTEMPTS 4

/* How often a run with other inputs tries a key again whose launches have proved nothing. Some
 * inputs differ in every run. */
#define MAX_RESTARTS 2

struct attempt {
    struct undecided_launch *undecided;
    struct cache_key key;
    bool cacheable;
    bool decided;
};

/* Reasons that differ only in their details share one warning. */
static enum log_level decline_level(const struct rule *rule, const char *reason)
{
    char *topic = strndup(reason, strcspn(reason, ":(0123456789"));
    enum log_level level = topic ? log_warn_once(rule, topic) : LOG_WARN;
    free(topic);
    return level;
}

static void report_decline(const struct attempt *attempt, const char *reason, bool quiet)
{
    const struct rule *rule = attempt->key.rule;
    events_declined(attempt->undecided->loaded->kernel, rule, attempt->key.key, reason,
                    quiet ? LOG_INFO : decline_level(rule, reason));
}

static void decline(struct attempt *attempt, const char *reason, bool quiet)
{
    report_decline(attempt, reason, quiet);
    attempt->decided = true;
}

static void note(const struct attempt *attempt, const char *reason)
{
    if (attempt->cacheable && reason)
        cache_note_decline(&attempt->key, reason);
}

static void try_later(struct attempt *attempt, const char *reason, bool quiet)
{
    struct key_state *key_state = attempt->undecided->key_state;
    key_state->launches_to_skip = (1u << key_state->attempts) - 1;
    attempt->decided = ++key_state->attempts == MAX_ATTEMPTS;
    if (key_state->attempts == QUIET_ATTEMPTS)
        report_decline(attempt, reason, quiet);
    else
        log_line(LOG_DEBUG, "%s [%s]: a later launch will be tried: %s", attempt->key.rule->name,
                 attempt->key.key, reason);
}

static void adopt(struct attempt *attempt, const struct decision *decision, bool from_cache)
{
    const struct undecided_launch *undecided = attempt->undecided;
    const char *reason = decision->declined;
    if (reason) {
        decline(attempt, reason, decision->quiet);
        return;
    }
    if (!from_cache)
        events_tuned(undecided->loaded->kernel, undecided->rule, attempt->key.key, decision);
    struct error error = {0};
    if (winner_new(undecided->loaded, undecided->rule,
                   undecided->subkey ? &undecided->subkey->subkey : NULL, decision,
                   &undecided->key_state->winner, &error) < 0)
        decline(attempt, error_text(&error), false);
    else if (from_cache)
        events_cached(undecided->loaded->kernel, undecided->rule, attempt->key.key, decision);
    undecided->key_state->keeps_original = decision_keeps_original(decision);
    error_clear(&error);
    attempt->decided = true;
}

/* Where a kernel on another stream may be waiting for this launch, the launch goes ahead of the
 * loading, as it did in the cold run. */
static void launch_ahead(struct undecided_launch *undecided, const struct decision *decision)
{
    if (!undecided->launched && !undecided->rule->load_early && !undecided->call->is_first &&
        stream_use_is_elsewhere(call_stream(undecided->call)) &&
        !call_is_captured(undecided->call) && winner_needs_loading(undecided->loaded, decision))
        undecided_launch_run(undecided);
}

static uint64_t hash_command_line(void)
{
    char words[4096];
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    ssize_t size = read(descriptor, words, sizeof words);
    close(descriptor);
    return size > 0 ? hash_bytes(0, words, (size_t)size) : 0;
}

/* What hints at the launch's data without a wait for the GPU: the command line and the scalars.
 * Addresses differ from run to run, and say nothing of the data. */
static uint64_t hash_inputs(const struct undecided_launch *undecided)
{
    const struct parameter_layout *layout = undecided->loaded->original.layout;
    static _Atomic uint64_t command_line;
    if (!command_line)
        command_line = hash_command_line();
    uint64_t hash = command_line;
    for (size_t i = 0; i < layout->count; i++) {
        for (size_t at = 0; at < layout->sizes[i]; at += sizeof hash) {
            uint64_t word = 0;
            size_t rest = layout->sizes[i] - at;
            memcpy(&word, (const char *)undecided->scope->arguments[i] + at,
                   rest < sizeof word ? rest : sizeof word);
            if (word < UINT64_C(1) << 32 || word >= UINT64_C(1) << 48)
                hash = hash_bytes(hash, &word, sizeof word);
        }
    }
    return hash;
}

/* Goes on where an earlier run's launches, which proved nothing, left off. False if this launch is
 * to be tried. */
static bool resume_attempts(struct attempt *attempt, const struct decision *decision)
{
    struct key_state *key_state = attempt->undecided->key_state;
    if (key_state->attempts >= decision->attempts || options_get()->mode == MODE_CAPTURE)
        return false;
    key_state->restarts = decision->restarts;
    if (key_state->inputs != decision->inputs && decision->restarts < MAX_RESTARTS) {
        key_state->restarts++;
        return false;
    }
    if (decision->attempts >= QUIET_ATTEMPTS && key_state->attempts < QUIET_ATTEMPTS)
        report_decline(attempt, text_or_empty(decision->declined), true);
    attempt->decided = decision->attempts >= MAX_ATTEMPTS || options_get()->mode == MODE_APPLY;
    if (attempt->decided)
        return true;
    unsigned launch = 1U << key_state->attempts;
    key_state->attempts = decision->attempts;
    key_state->launches_to_skip = (1U << decision->attempts) - launch - 1;
    return true;
}

static bool adopt_cached(struct attempt *attempt)
{
    struct decision decision;
    if (!attempt->cacheable || !cache_load(&attempt->key, &decision))
        return false;
    bool is_used = !decision.inconclusive || resume_attempts(attempt, &decision);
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
        note(attempt, reason);
        try_later(attempt, reason, false);
        attempt->decided |= attempt->undecided->key_state->attempts >= QUIET_ATTEMPTS;
    }
}

static void tune(struct attempt *attempt, struct cache_lock *lock)
{
    struct decision decision = {0};
    const struct key_state *key_state = attempt->undecided->key_state;
    json_object *neighbours = attempt->cacheable ? cache_neighbours(&attempt->key) : NULL;
    tuner_client_tune(attempt->undecided, neighbours, &decision);
    json_object_put(neighbours);
    if (attempt->undecided->is_empty && decision.declined)
        decision.inconclusive = decision.quiet = true;
    if (decision.inconclusive) {
        decision.attempts = key_state->attempts + 1;
        decision.inputs = key_state->inputs;
        decision.restarts = key_state->restarts;
        decision.lasting = true;
    }
    bool stored = attempt->cacheable && cache_keep(&attempt->key, &decision);
    if (!stored)
        note(attempt, decision.declined);
    close_on_fork_lock_close(lock, stored && !decision.inconclusive);
    if (decision.inconclusive && decision.declined)
        try_later(attempt, decision.declined, decision.quiet);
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

static void capture(struct attempt *attempt)
{
    struct error error = {0};
    enum save_result saved = save_capture(attempt->undecided, &attempt->key, &error);
    if (saved == SAVE_FAILED && attempt->undecided->is_empty) {
        try_later(attempt, error_text(&error), true);
    } else if (saved == SAVE_FAILED) {
        note(attempt, error_text(&error));
        decline(attempt, error_text(&error), false);
    }
    attempt->decided |= saved == SAVE_DONE;
    error_clear(&error);
}

static void make_attempt(struct attempt *attempt)
{
    struct key_state *key_state = attempt->undecided->key_state;
    struct context *context = attempt->undecided->loaded->context;
    if (!key_state->attempts)
        key_state->inputs = hash_inputs(attempt->undecided);
    if (!key_state->missed_cache && adopt_cached(attempt))
        return;
    key_state->missed_cache = true;
    if (options_get()->mode == MODE_APPLY) {
        bool has_fallback = attempt->undecided->subkey && attempt->undecided->subkey->fallback;
        events_declined(attempt->undecided->loaded->kernel, attempt->key.rule, attempt->key.key,
                        "the cache has no decision, and KTUNE_MODE=apply does not tune",
                        has_fallback ? LOG_INFO : log_warn_once(NULL, "apply"));
        attempt->decided = true;
    } else if (!call_is_captured(attempt->undecided->call) &&
               !atomic_exchange(&context->tuning, true)) {
        if (options_get()->mode == MODE_CAPTURE)
            capture(attempt);
        else
            tune_or_await(attempt);
        context->tuning = false;
    }
}

static char *describe_key(const struct undecided_launch *undecided)
{
    char *text = key_text(undecided->rule, undecided->key_state->words);
    return undecided->subkey ? subkey_text(text, &undecided->subkey->subkey) : text;
}

static bool decide(struct undecided_launch *undecided)
{
    char *text = describe_key(undecided);
    struct attempt attempt = {.undecided = undecided};
    attempt.cacheable =
        loaded_kernel_cache_key(undecided->loaded, undecided->rule, text, &attempt.key);
    if (text)
        make_attempt(&attempt);
    free(text);
    return attempt.decided;
}

/* The graph keeps the original, whatever wins later. */
static void note_graph(const struct undecided_launch *undecided)
{
    struct key_state *key_state = undecided->key_state;
    CUstreamCaptureStatus status;
    if (key_state->noted_graph || !undecided->rule->graphs || options_get()->mode == MODE_APPLY ||
        driver.stream_is_capturing(undecided->call->launch.stream, &status) != CUDA_SUCCESS ||
        status != CU_STREAM_CAPTURE_STATUS_ACTIVE || atomic_exchange(&key_state->noted_graph, true))
        return;
    char *text = describe_key(undecided);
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
    bool is_skipped = skip_launch(key_state);
    if (is_skipped && !call_may_join_graph(undecided->call))
        return;
    CUcontext context = undecided->loaded->context->handle;
    int open = KEY_UNDECIDED;
    struct context_guard guard;
    /* A function on another context's stream is the application's mistake. */
    if (context_of_stream(undecided->call->launch.stream) != context ||
        obstacles_decline(undecided->call, undecided->loaded, key_state, undecided->scope) ||
        !context_enter(&guard, context))
        return;
    if (!is_skipped && atomic_compare_exchange_strong(&key_state->progress, &open, KEY_DECIDING))
        key_state->progress =
            !skip_launch(key_state) && decide(undecided) ? KEY_DECIDED : KEY_UNDECIDED;
    if (key_state->progress != KEY_DECIDED)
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
