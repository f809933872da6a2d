#include "preload/library/tuning/audit.h"

#include "policy/base/clock.h"
#include "preload/library/core/stream_use.h"
#include "preload/library/tuning/background_job.h"
#include "preload/library/tuning/obstacles.h"
#include "preload/library/tuning/pointer_tables.h"
#include "preload/library/tuning/tuner_client.h"

#include <stdlib.h>

#define STAGES 5
#define FIRST_STAGE_MS 250
#define STAGE_GROWTH 4
#define FIRST_LAUNCHES 16

/* A stage runs the original a few times, so it waits until the winner has saved far more. */
#define LEAST_WAIT_IN_ORIGINALS 50

/* How often the tuner runs the original for one check. */
#define CHECK_IN_ORIGINALS 6

/* A winner is slower if it loses all but one of so many pairs of launches, each by this much. */
#define PAIRS 8
#define SLOWER_SHARE 0.02
#define SLOWER_US 0.5

/* Events keep a launch from overlapping, so such a winner is also timed in chains. Those hold
 * whatever else the program does between the launches, and so need more pairs. */
#define CHAIN_LAUNCHES 16
#define CHAIN_PAIRS 16

static void schedule(struct audit *audit)
{
    audit->due_ms = audit->stage == STAGES
                        ? CLOCK_NEVER
                        : audit->began_ms + fmax(FIRST_STAGE_MS * pow(STAGE_GROWTH, audit->stage),
                                                 LEAST_WAIT_IN_ORIGINALS * (audit->stage + 1) *
                                                     audit->original_us / 1e3);
}

static void add_audit(struct winner *winner, struct winner *partner, const struct attempt *attempt,
                      const struct decision *decision, size_t index)
{
    struct audit *audit = calloc(1, sizeof *audit);
    struct blob image = winner_image(decision, index);
    if (!audit || !(audit->key = strdup(attempt->key.key)) ||
        (image.size && blob_fill(&audit->code.blob, image.data, image.size) < 0)) {
        free(audit ? audit->key : NULL);
        free(audit);
        return;
    }
    json_object *record =
        record_write(json_object_new_object(), label_members, &decision->winner, 0);
    record_put_text(record, "function", decision->function);
    if (decision->recompiled) {
        struct recompiled_code code;
        recompiled_code_read(&code, json_object_array_get_idx(decision->recompiled, index),
                             decision->message.blob.size);
        code.image_offset = code.image_size = code.source_offset = code.source_size = 0;
        record_put(record, "recompiled", recompiled_code_write(&code));
    }
    audit->code.record = record;
    audit->key_state = attempt->undecided->key_state;
    audit->subkey = attempt->undecided->subkey;
    audit->partner = partner;
    audit->original_us = decision->original_us;
    audit->began_ms = clock_now_ms();
    schedule(audit);
    winner->audit = audit;
}

void audit_start(struct winner *winner, const struct attempt *attempt,
                 const struct decision *decision, bool is_new)
{
    if (!winner || options_get()->audit < (is_new ? AUDIT_NEW : AUDIT_ALL) ||
        !launch_timer_most_streams())
        return;
    add_audit(winner, winner->general, attempt, decision, 0);
    if (winner->general)
        add_audit(winner->general, winner, attempt, decision, 1);
    struct kernel *kernel = attempt->undecided->loaded->kernel;
    if (!kernel->time) {
        struct kernel_time *time = kernel_time_get(kernel->symbol, attempt->key.rule);
        if (time)
            kernel_time_skip(time, FIRST_LAUNCHES);
        kernel->time = time;
    }
    kernel_time_sample_within(kernel->time, FIRST_LAUNCHES);
}

/* The cache keeps a decline, since another tuning would choose the same winner. */
static void withdraw(struct winner *winner, const char *reason, enum log_level level)
{
    const struct audit *audit = winner->audit;
    const struct rule *rule = winner->prepared.rule;
    if (audit->partner)
        audit->partner->withdrawn = true;
    winner->withdrawn = true;
    events_withdrawn(winner->loaded->kernel, rule, audit->key, reason, level);
    struct cache_key key;
    if (loaded_kernel_cache_key(winner->loaded, rule, audit->key, &key))
        cache_store(&key, &(struct decision){.declined = reason});
}

static void conclude_check(struct background_job *job, struct decision *decision)
{
    struct winner *winner = job->audited;
    pointer_tables_report(job->key_state, decision);
    if (decision->is_wrong) {
        char *reason =
            text_format("an audit found the winner `%s` wrong on a later launch: %s; "
                        "earlier launches may have been affected",
                        winner->prepared.variant->name, text_or_empty(decision->declined));
        withdraw(winner, reason ? reason : "an audit found the winner wrong", LOG_WARN);
        free(reason);
    } else {
        events_audited(winner, winner->audit->key, decision->declined);
    }
    decision_clear(decision);
}

static void end_stage(struct audit *audit)
{
    audit->stage++;
    audit->is_timed = false;
    schedule(audit);
}

static enum audit_use check_results(struct winner *winner, const struct call *call,
                                    const struct scope *scope, CUresult *result)
{
    struct audit *audit = winner->audit;
    struct undecided_launch undecided = {call,
                                         (struct loaded_kernel *)winner->loaded,
                                         winner->prepared.rule,
                                         audit->key_state,
                                         scope,
                                         .subkey = audit->subkey};
    struct error error = {0};
    struct background_job *job = NULL;
    pointer_tables_learn(&undecided);
    if (tuner_client_check(winner->loaded, &error) < 0)
        end_stage(audit);
    else if (kernel_time_credit_ms() > CHECK_IN_ORIGINALS * audit->original_us / 1e3 &&
             pointer_tables_can_be_queued(&undecided))
        job = background_job_new(&undecided, audit->key, conclude_check);
    if (job) {
        job->audited = winner;
        bool has_gpu = background_job_lock(job);
        if (has_gpu && background_job_capture(job, &undecided, &error) > 0)
            background_job_start(job);
        else
            background_job_cancel(job);
        if (has_gpu)
            end_stage(audit);
    }
    error_clear(&error);
    *result = undecided.result;
    return undecided.launched ? AUDIT_LAUNCHED : AUDIT_NOTHING;
}

static void end_timing_stage(struct audit *audit)
{
    for (size_t i = 0; i < AUDIT_ROUND_LAUNCHES; i++)
        launch_timer_clear(&audit->timers[i]);
    audit->pairs = audit->slower_pairs = audit->launches = audit->chained = 0;
    audit->times_chains = false;
    audit->is_timed = true;
}

static bool is_slower(double winner_us, double original_us)
{
    return winner_us > original_us * (1 + SLOWER_SHARE) && winner_us > original_us + SLOWER_US;
}

/* False until the round's launches have ended. Each pair has the other order than the last, in case
 * the program alternates between two kinds of launch. */
static bool judge_round(struct winner *winner)
{
    struct audit *audit = winner->audit;
    double us[AUDIT_ROUND_LAUNCHES];
    for (size_t i = AUDIT_ROUND_LAUNCHES; i-- > 0;) {
        CUresult result = launch_timer_read(&audit->timers[i], &us[i]);
        if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
            end_timing_stage(audit);
        if (result != CUDA_SUCCESS)
            return false;
    }
    audit->launches = 0;
    audit->pairs += 2;
    double unseen_us = audit->times_chains ? 0 : winner->overlap_us;
    audit->slower_pairs +=
        is_slower(us[0] - unseen_us, us[1]) + is_slower(us[3] - unseen_us, us[2]);
    bool has_passed = audit->slower_pairs + 1 < audit->pairs;
    bool has_failed = !has_passed && audit->pairs == (audit->times_chains ? CHAIN_PAIRS : PAIRS);
    if (has_failed)
        withdraw(winner, "in the application, the winner was slower than the original",
                 winner->prepared.rule->is_automatic ? LOG_INFO : LOG_WARN);
    if (has_passed && !audit->times_chains && variant_launch_overlaps(&winner->prepared)) {
        audit->pairs = audit->slower_pairs = 0;
        audit->times_chains = true;
    } else if (has_passed || has_failed) {
        end_timing_stage(audit);
    }
    return true;
}

/* Another rank's audit may have withdrawn it. */
static void look_in_cache(struct winner *winner)
{
    struct cache_key key;
    struct decision decision;
    if (!loaded_kernel_cache_key(winner->loaded, winner->prepared.rule, winner->audit->key, &key) ||
        !cache_load(&key, &decision))
        return;
    if (decision.declined && !decision.inconclusive)
        withdraw(winner, decision.declined, LOG_INFO);
    decision_clear(&decision);
}

static enum audit_use next_timed(const struct audit *audit)
{
    return audit->launches == 1 || audit->launches == 2 ? AUDIT_TIME_ORIGINAL : AUDIT_TIME_WINNER;
}

/* A launch of another key gives the sampler its turn back, and the audit misses those that follow.
 */
static enum audit_use continue_chain(struct audit *audit, const struct call *call)
{
    if (audit->chain_stream == stream_identify(call->launch.stream) &&
        audit->chain_turns == call->kernel->time->turns)
        return next_timed(audit);
    end_timing_stage(audit);
    return AUDIT_NOTHING;
}

static enum audit_use take_step(struct winner *winner, const struct call *call,
                                const struct scope *scope, CUresult *result)
{
    struct audit *audit = winner->audit;
    /* Each turn would cost a substitute for the whole graph. */
    if (call_node(call)) {
        look_in_cache(winner);
        return winner->withdrawn ? AUDIT_NOTHING : check_results(winner, call, scope, result);
    }
    if (audit->chained)
        return continue_chain(audit, call);
    if (audit->launches == AUDIT_ROUND_LAUNCHES && !judge_round(winner)) {
        kernel_time_sample_within(call->kernel->time, FIRST_LAUNCHES);
        return AUDIT_NOTHING;
    }
    if (!audit->is_timed && !audit->pairs && !audit->launches && !winner->withdrawn)
        look_in_cache(winner);
    if (winner->withdrawn)
        return AUDIT_NOTHING;
    if (audit->is_timed)
        return check_results(winner, call, scope, result);
    if (!launch_timer_start(&audit->timers[audit->launches], call->launch.stream)) {
        end_timing_stage(audit);
        return AUDIT_NOTHING;
    }
    audit->chain_stream = stream_identify(call->launch.stream);
    audit->chain_turns = call->kernel->time->turns;
    return next_timed(audit);
}

enum audit_use audit_use_launch(struct winner *winner, const struct call *call,
                                const struct scope *scope, CUresult *result)
{
    struct audit *audit = winner->audit;
    const struct loaded_kernel *loaded = winner->loaded;
    if (!audit || clock_now_ms() < audit->due_ms || call_is_captured(call) ||
        context_of_stream(call->launch.stream) != loaded->context->handle ||
        obstacles_exist(call, loaded, winner->prepared.rule, scope) ||
        atomic_exchange(&audit->is_busy, true))
        return AUDIT_NOTHING;
    enum audit_use use = AUDIT_NOTHING;
    struct context_guard guard;
    if (clock_now_ms() >= audit->due_ms && context_enter(&guard, loaded->context->handle)) {
        use = take_step(winner, call, scope, result);
        context_leave(&guard);
    }
    audit->is_busy = use == AUDIT_TIME_WINNER || use == AUDIT_TIME_ORIGINAL;
    return use;
}

void audit_end_timing(struct winner *winner, const struct call *call, bool has_run)
{
    struct audit *audit = winner->audit;
    struct context_guard guard;
    audit->chained = has_run && audit->times_chains ? (audit->chained + 1) % CHAIN_LAUNCHES : 0;
    if (has_run && !audit->chained && context_enter(&guard, winner->loaded->context->handle)) {
        audit->launches += launch_timer_stop(&audit->timers[audit->launches], call->launch.stream);
        context_leave(&guard);
    }
    audit->is_busy = false;
}
