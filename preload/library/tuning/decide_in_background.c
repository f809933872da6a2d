#include "preload/library/tuning/decide_in_background.h"

#include "policy/base/clock.h"
#include "preload/common/log.h"
#include "preload/library/core/launch_timer.h"
#include "preload/library/tuning/audit.h"
#include "preload/library/tuning/background_job.h"
#include "preload/library/tuning/idle_context.h"
#include "preload/library/tuning/pointer_tables.h"
#include "preload/library/tuning/tuner_client.h"

#include <float.h>
#include <stdlib.h>

/* How often a key asks for the tuner, and looks for another process's decision. */
#define RETRY_MS 100

/* Under a rule whose tunings the thread waits for, it waits this long for an idle context. */
#define IDLE_WAIT_MS 100

/* An automatic rule loads a cached winner only where it saves the run this share of KTUNE_HOT_S. */
#define LEAST_SAVING_SHARE 0.01

static bool wants_tuning(const struct undecided_launch *undecided)
{
    return !undecided->rule->is_automatic ||
           (undecided->call->is_sampled && launch_timer_most_streams() &&
            kernel_time_justifies_tuning(undecided->loaded->kernel->time));
}

bool decide_in_background_is_due(const struct undecided_launch *undecided)
{
    const struct key_state *key_state = undecided->key_state;
    if (key_state->arrival || !key_state->missed_cache)
        return true;
    if (key_state->is_in_background)
        return false;
    if (key_state->least_run_ms > 0)
        return undecided->call->is_sampled &&
               kernel_time_run_ms(undecided->loaded->kernel->time) >= key_state->least_run_ms;
    return wants_tuning(undecided) && clock_now_ms() >= key_state->retry_ms;
}

/* Takes the decision over. A later one replaces an earlier. */
static void deliver(struct kernel *kernel, struct key_state *key_state, struct decision *decision,
                    bool is_new)
{
    struct arrival *arrival = malloc(sizeof *arrival);
    if (!arrival) {
        decision_clear(decision);
        return;
    }
    bool has_winner = decision->winner.variant && !decision_keeps_original(decision);
    *arrival = (struct arrival){*decision, is_new};
    arrival_free(atomic_exchange(&key_state->arrival, arrival));
    if (has_winner)
        kernel_activate(kernel);
}

/* At once, since the final winner may not be loaded for a long time. */
static void withdraw_interim(const struct key_state *key_state, const struct cache_key *key)
{
    struct winner *interim = key_state->winner;
    if (!interim)
        return;
    interim->withdrawn = true;
    events_withdrawn(interim->loaded->kernel, key->rule, key->key,
                     "the rest of the search has shown that the interim winner may be wrong, as by "
                     "a data race in the kernel; earlier launches may have been affected",
                     LOG_WARN);
}

/* Tells the cache, the kernel's time and the user. Gives whether the cache has stored it. */
static bool record_decision(struct kernel *kernel, const struct cache_key *key, bool cacheable,
                            const struct decision *decision)
{
    bool is_stored = cacheable && cache_keep(key, decision);
    if (cacheable && !is_stored && decision->declined)
        cache_note_decline(key, decision->declined);
    if (decision->is_for_kernel)
        kernel->examination = EXAMINATION_FAILED;
    if (!decision->is_interim)
        kernel_time_charge(kernel->time, !decision->inconclusive);
    kernel_time_count_failure(kernel->time, cacheable && !is_stored);
    if (!decision->declined)
        events_tuned(kernel, key->rule, key->key, decision);
    else if (!decision->inconclusive)
        events_declined(kernel, key->rule, key->key, decision->declined,
                        attempt_decline_level(key->rule, decision->declined, decision->quiet));
    else
        kernel_time_note(kernel->time, key->rule, decision->declined);
    return is_stored;
}

static void conclude_tuning(struct background_job *job, struct decision *decision)
{
    struct kernel *kernel = job->loaded->kernel;
    decision_keep_tries(decision, &job->tries);
    if (decision->is_wrong)
        withdraw_interim(job->key_state, &job->key);
    bool has_pointers = decision->pointers;
    if (has_pointers)
        kernel_time_note(kernel->time, job->key.rule, POINTER_TABLES_NOTE);
    else
        job->is_decided = record_decision(kernel, &job->key, job->cacheable, decision) &&
                          !decision->is_interim && !decision->inconclusive;
    deliver(kernel, job->key_state, decision, true);
    if (has_pointers)
        kernel_time_sample_within(kernel->time, 1);
}

static void conclude_examination(struct background_job *job, struct decision *decision)
{
    if (decision->declined) {
        conclude_tuning(job, decision);
        return;
    }
    job->loaded->kernel->examination = EXAMINATION_PASSED;
    kernel_time_sample_within(job->loaded->kernel->time, 1);
    decision_clear(decision);
}

static bool is_examined_first(const struct undecided_launch *undecided)
{
    return undecided->rule->is_automatic && undecided->rule->recompiles;
}

static bool is_declined_whole(struct attempt *attempt)
{
    struct kernel *kernel = attempt->undecided->loaded->kernel;
    struct cache_key whole = attempt->key;
    whole.key = DECISION_ALL_KEYS;
    struct decision decision;
    if (kernel->examination == EXAMINATION_PASSED || !cache_load(&whole, &decision))
        return false;
    kernel->examination = EXAMINATION_FAILED;
    attempt_decline(attempt, text_or_empty(decision.declined), true);
    decision_clear(&decision);
    return true;
}

static bool is_worth_loading(const struct undecided_launch *undecided,
                             const struct decision *decision)
{
    if (!undecided->rule->is_automatic || !decision->function ||
        !(decision->winner_us < decision->original_us))
        return true;
    /* A winner that saves nothing beyond the launch needs more time than any run has. */
    struct kernel_time *time = undecided->loaded->kernel->time;
    double alone_us = fmax(decision->winner_us + decision->overlap_us, KERNEL_TIME_LAUNCH_US);
    double saved_us = fmax(decision->original_us - alone_us, 0) +
                      decision->overlap_us * kernel_time_overlap_share(time);
    double saved_share = fmax(saved_us / decision->original_us, DBL_EPSILON);
    double least_run_ms = options_get()->hot_s * 1e3 * LEAST_SAVING_SHARE / saved_share;
    if (kernel_time_run_ms(time) >= least_run_ms)
        return true;
    undecided->key_state->least_run_ms = least_run_ms;
    kernel_time_note(time, undecided->rule, "its winner would save less than loading it costs");
    return false;
}

/* False if the key is still to be tuned. */
static bool look_in_cache(struct attempt *attempt, bool is_first_look)
{
    const struct undecided_launch *undecided = attempt->undecided;
    struct kernel *kernel = undecided->loaded->kernel;
    struct decision decision;
    is_first_look |= undecided->key_state->least_run_ms > 0;
    undecided->key_state->least_run_ms = 0;
    if (!attempt->cacheable)
        return false;
    if (!cache_load(&attempt->key, &decision))
        return is_examined_first(undecided) && is_declined_whole(attempt);
    const struct winner *interim = undecided->key_state->winner;
    if (decision.is_wrong && interim && !interim->withdrawn)
        withdraw_interim(undecided->key_state, &attempt->key);
    bool is_used = decision.inconclusive ? attempt_resume(attempt, &decision)
                                         : !(decision.is_interim && undecided->key_state->winner);
    if (decision.inconclusive)
        kernel_time_note(kernel->time, undecided->rule, text_or_empty(decision.declined));
    if (!is_used || decision.inconclusive || !is_worth_loading(undecided, &decision)) {
        decision_clear(&decision);
        return is_used;
    }
    /* Then another process has made it, for the time that this one has used too. */
    if (!is_first_look && !decision.is_interim)
        kernel_time_charge(kernel->time, true);
    if (decision.declined)
        events_declined(kernel, undecided->rule, attempt->key.key, decision.declined,
                        attempt_decline_level(undecided->rule, decision.declined, decision.quiet));
    else
        events_cached(kernel, undecided->rule, attempt->key.key, &decision);
    if (is_first_look && !decision.is_interim)
        kernel_time_count_failure(kernel->time, false);
    decision.lasting = true;
    deliver(kernel, undecided->key_state, &decision, !is_first_look);
    return true;
}

static void take_snapshot(struct attempt *attempt, struct background_job *job)
{
    struct undecided_launch *undecided = attempt->undecided;
    struct kernel_time *time = undecided->loaded->kernel->time;
    job->tries = attempt_count_try(attempt);
    job->interim = undecided->key_state->winner;
    job->wants_interim = undecided->subkey && !job->interim;
    /* Earlier runs have ended before a tuning could, and so will this one. */
    job->may_finish_alone = undecided->rule->is_automatic && job->cacheable && cache_root() &&
                            options_get()->linger_s > 0 &&
                            kernel_time_justified_tuning_before(time);
    struct error error = {0};
    int result = background_job_capture(job, undecided, &error);
    if (result > 0)
        background_job_start(job);
    else
        background_job_cancel(job);
    /* An invalid launch gets the driver's error, and no decline beside it. */
    if (result < 0 && (undecided->launched || undecided_launch_run(undecided)))
        attempt_end_without_capture(attempt, error_text(&error));
    error_clear(&error);
}

/* It is the same for all keys, so the user is told once. */
static bool can_start_tuner(struct attempt *attempt)
{
    struct error error = {0};
    bool can_start = tuner_client_check(attempt->undecided->loaded, &error) == 0;
    if (!can_start) {
        log_line(log_warn_once(NULL, "no tuner"), "no kernel can be tuned here: %s",
                 error_text(&error));
        attempt_note(attempt, error_text(&error));
        attempt_decline(attempt, error_text(&error), true);
    }
    error_clear(&error);
    return can_start;
}

/* A snapshot of a kernel without PTX would be in vain. But a kernel that was hot when earlier runs
 * ended may have no launch to spare. */
static bool needs_examination(const struct undecided_launch *undecided)
{
    const struct kernel *kernel = undecided->loaded->kernel;
    return is_examined_first(undecided) && kernel->examination != EXAMINATION_PASSED &&
           image_bytes(&kernel->module->image) &&
           !kernel_time_justified_tuning_before(kernel->time);
}

static void start_job(struct attempt *attempt)
{
    struct undecided_launch *undecided = attempt->undecided;
    bool examines = needs_examination(undecided);
    if (!examines && options_get()->mode == MODE_CAPTURE) {
        attempt_capture(attempt);
        return;
    }
    if ((!examines && !can_start_tuner(attempt)) || kernel_time_credit_ms() <= 0 ||
        (undecided->rule->is_automatic &&
         !kernel_time_ask_for_tuner(undecided->loaded->kernel->time)))
        return;
    if (!pointer_tables_can_be_queued(undecided))
        return;
    struct background_job *job = background_job_new(
        undecided, attempt->key.key, examines ? conclude_examination : conclude_tuning);
    if (job && examines) {
        undecided->key_state->retry_ms = 0;
        background_job_start(job);
    } else if (job && background_job_lock(job) && !look_in_cache(attempt, false)) {
        take_snapshot(attempt, job);
    } else if (job) {
        background_job_cancel(job);
    }
}

/* False if the winner's code cannot be loaded at this launch. */
static bool adopt_winner(struct attempt *attempt, const struct arrival *arrival)
{
    const struct undecided_launch *undecided = attempt->undecided;
    const struct decision *decision = &arrival->decision;
    struct loaded_kernel *loaded = undecided->loaded;
    bool loads = !undecided->rule->load_early && winner_needs_loading(loaded, decision);
    double wait_ms = undecided->rule->background
                         ? (decision->original_us - decision->winner_us) / 1e3
                         : IDLE_WAIT_MS;
    if (loads && !idle_context_begin(loaded->context, undecided->call, wait_ms))
        return false;
    double started = clock_now_ms();
    struct error error = {0};
    struct winner *winner;
    int result =
        winner_new(loaded, undecided->rule, undecided->subkey ? &undecided->subkey->subkey : NULL,
                   decision, &winner, &error);
    if (loads)
        idle_context_end();
    kernel_time_spend(clock_now_ms() - started, 0);
    if (result < 0)
        attempt_decline(attempt, error_text(&error), false);
    else if (winner)
        events_adopted(loaded->kernel, undecided->rule, attempt->key.key);
    error_clear(&error);
    audit_start(winner, attempt, decision, arrival->is_new);
    undecided->key_state->winner = winner;
    undecided->key_state->keeps_original = decision_keeps_original(decision);
    attempt->decided |= !decision->is_interim;
    return true;
}

/* A decline after a replay is final unless its pointers lead to targets that the snapshot lacked.
 */
static bool needs_another_snapshot(const struct attempt *attempt, struct decision *decision)
{
    const struct undecided_launch *undecided = attempt->undecided;
    struct kernel *kernel = undecided->loaded->kernel;
    pointer_tables_report(undecided->key_state, decision);
    bool has_more = pointer_tables_learn(undecided);
    if (has_more)
        log_line(LOG_INFO, "%s [%s]: " POINTER_TABLES_NOTE ": %s", attempt->key.rule->name,
                 attempt->key.key, text_or_empty(decision->declined));
    if (!has_more && !decision->inconclusive) {
        record_decision(kernel, &attempt->key, attempt->cacheable, decision);
        return false;
    }
    undecided->key_state->retry_ms = 0;
    kernel_time_sample_within(kernel->time, 1);
    return true;
}

static void adopt(struct attempt *attempt)
{
    struct key_state *key_state = attempt->undecided->key_state;
    struct arrival *arrival = atomic_exchange(&key_state->arrival, NULL);
    if (!arrival)
        return;
    struct decision *decision = &arrival->decision;
    struct arrival *none = NULL;
    if (decision->pointers && needs_another_snapshot(attempt, decision)) {
        arrival_free(arrival);
        return;
    }
    if (decision->inconclusive) {
        attempt_try_later(attempt, text_or_empty(decision->declined), decision->quiet);
    } else if (decision->declined) {
        /* An accident is nothing against an interim winner. */
        if (decision->lasting)
            key_state->winner = NULL;
        attempt->decided = true;
    } else if (!adopt_winner(attempt, arrival) &&
               atomic_compare_exchange_strong(&key_state->arrival, &none, arrival)) {
        return;
    }
    arrival_free(arrival);
}

void decide_in_background_adopt(struct attempt *attempt, struct decision *decision)
{
    const struct undecided_launch *undecided = attempt->undecided;
    deliver(undecided->loaded->kernel, undecided->key_state, decision,
            undecided->key_state->missed_cache);
    *decision = (struct decision){0};
    adopt(attempt);
}

void decide_in_background(struct attempt *attempt)
{
    const struct undecided_launch *undecided = attempt->undecided;
    struct key_state *key_state = undecided->key_state;
    /* A job delivers its decision before it ends, so this is read first. */
    bool is_idle = !key_state->is_in_background;
    if (is_idle && !key_state->arrival && decide_in_background_is_due(undecided) &&
        !look_in_cache(attempt, !atomic_exchange(&key_state->missed_cache, true))) {
        if (options_get()->mode == MODE_APPLY && !key_state->winner) {
            attempt_decline_to_tune(attempt);
        } else if (options_get()->mode == MODE_APPLY) {
            attempt->decided = true;
        } else if (wants_tuning(undecided) && !call_is_captured(undecided->call)) {
            key_state->retry_ms = clock_now_ms() + RETRY_MS;
            start_job(attempt);
        }
    }
    if (!undecided->launched)
        adopt(attempt);
}
