#include "preload/tuner/worker/verify.h"

#include "preload/tuner/worker/compare.h"
#include "preload/tuner/worker/exactness.h"
#include "preload/tuner/worker/memory_state.h"
#include "preload/tuner/worker/trial.h"

#define REPLAYS 3

/* For a failure that uncaptured memory would explain. */
static const char *advice_on_memory(const struct sandbox *sandbox, const char *otherwise)
{
    const char *left_out = sandbox->job->capture.targets_left_out;
    return left_out ? left_out : otherwise;
}

static const char *advice(const struct sandbox *sandbox, enum memory_state state,
                          enum status status)
{
    if (state == STATE_TRIAL)
        return "check `write_only` and `reset_to_zero`: the kernel may need what those buffers "
               "held";
    if (state == STATE_PERTURBED)
        return "it needs the zeros in a floating-point buffer; name that in `ignore`";
    if (status == STATUS_TIMEOUT)
        return "if it waits for another kernel or the host, switch that off with `while_tuning`";
    return advice_on_memory(
        sandbox,
        "it may reach memory that was not captured, through a pointer that ktune did not find, a "
        "texture, a "
        "variable that `globals` lacks, or a size in `args` that is too small; or it may write "
        "a `const` buffer");
}

static enum status run_original(struct sandbox *sandbox, enum memory_state state,
                                struct error *error)
{
    double us;
    enum status status = trial_run(sandbox, NULL, state, &us, error);
    if (status == STATUS_OK)
        sandbox->original_us = us;
    if (status == STATUS_OK || status == STATUS_DECLINED)
        return status;
    error_format(error, "the original fails in the sandbox: %s; %s", error_text(error),
                 advice(sandbox, state, status));
    return STATUS_DECLINED;
}

static enum memory_state plainest(const struct sandbox *sandbox, enum memory_state state)
{
    return memory_state_is_distinct(sandbox, state) ? state : STATE_BEFORE;
}

/* Comes before a run from that state. */
static enum status lead_up_to(struct sandbox *sandbox, enum memory_state state, struct error *error)
{
    return state < STATE_PERTURBED || memory_state_has_after(sandbox)
               ? STATUS_OK
               : run_original(sandbox, STATE_BEFORE, error);
}

static enum status keep_original(struct sandbox *sandbox, enum memory_state state,
                                 struct error *error)
{
    if (sandbox->kept_state == state)
        return STATUS_OK;
    enum status status = lead_up_to(sandbox, state, error);
    if (status == STATUS_OK)
        status = run_original(sandbox, state, error);
    if (status == STATUS_OK && memory_state_keep(sandbox, state, error) < 0)
        status = STATUS_DECLINED;
    return status;
}

/* A mismatch here is the original's own, and becomes the given status. */
static enum status demand(struct sandbox *sandbox, enum expectation expected, enum status failure,
                          const char *problem, const char *remedy, struct error *error)
{
    enum status status = compare_with(sandbox, expected, error);
    if (status != STATUS_MISMATCH)
        return status;
    error_format(error, "%s: %s; %s", problem, error_text(error), remedy);
    return failure;
}

/* "After" is spared from the first replay on that differs from it in any bit. */
static enum status replay_once(struct sandbox *sandbox, struct error *error)
{
    const struct job *job = sandbox->job;
    enum status status = run_original(sandbox, STATE_BEFORE, error);
    if (status != STATUS_OK || !snapshot_view_share_after(&sandbox->view) ||
        job->request.after_is_lost)
        return status;
    status = compare_with(sandbox, EXPECT_EXACTLY_AFTER, error);
    if (status != STATUS_MISMATCH)
        return status;
    return snapshot_view_separate(&sandbox->view, &job->capture, &sandbox->space, &sandbox->ops,
                                  error) < 0
               ? STATUS_DECLINED
               : STATUS_OK;
}

static enum status replay(struct sandbox *sandbox, struct error *error)
{
    enum status status = replay_once(sandbox, error);
    if (status == STATUS_OK && memory_state_keep(sandbox, STATE_BEFORE, error) < 0)
        status = STATUS_DECLINED;
    if (status == STATUS_OK)
        status = demand(
            sandbox, EXPECT_BOUNDS, STATUS_DECLINED, "the original is out of bounds",
            advice_on_memory(
                sandbox,
                "correct `args`, unless it follows a pointer to memory that was not captured"),
            error);
    for (int i = 1; status == STATUS_OK && i < REPLAYS; i++) {
        status = replay_once(sandbox, error);
        if (status == STATUS_OK)
            status = demand(sandbox, EXPECT_ORIGINAL, STATUS_NOT_DETERMINISTIC,
                            "the original's results differ from run to run",
                            "declare floating-point buffers in `args` with a `tolerance` that "
                            "covers this, and name scratch space in `ignore`",
                            error);
    }
    if (status != STATUS_OK)
        return status;
    return demand(
        sandbox, EXPECT_AFTER, STATUS_DECLINED,
        "the original does not reproduce the application's launch",
        advice_on_memory(
            sandbox,
            "list the variables that it reads in `globals`, declare `volatile` what others "
            "or `while_tuning` change, or give a `tolerance` if its rounding varies"),
        error);
}

static enum status find_changes(struct sandbox *sandbox, struct error *error)
{
    enum memory_state state = plainest(sandbox, STATE_TRIAL);
    enum status status = keep_original(sandbox, state, error);
    if (status != STATUS_OK)
        return status;
    return memory_state_restore(sandbox, state, error) < 0 ? STATUS_DECLINED
                                                           : compare_find_changes(sandbox, error);
}

/* Numbers that only look like floats may have been changed, so the original may not get through. */
static enum status find_changes_when_nudged(struct sandbox *sandbox, struct error *error)
{
    struct error failure = {0};
    enum status status = find_changes(sandbox, &failure);
    if (status == STATUS_OK)
        status = run_original(sandbox, STATE_TRIAL, &failure);
    if (status == STATUS_OK)
        status = compare_with(sandbox, EXPECT_ORIGINAL, &failure);
    error_clear(&failure);
    sandbox->is_spent = status != STATUS_OK && status != STATUS_INCONCLUSIVE;
    if (status != STATUS_OK)
        return STATUS_INCONCLUSIVE;
    error_clear(error);
    return STATUS_OK;
}

enum status verify_original(struct sandbox *sandbox, struct error *error)
{
    enum status status = replay(sandbox, error);
    if (status == STATUS_OK)
        status = find_changes(sandbox, error);
    return status == STATUS_INCONCLUSIVE && memory_state_nudge_targets(sandbox)
               ? find_changes_when_nudged(sandbox, error)
               : status;
}

static enum status run_from(struct sandbox *sandbox, const struct variant_launch *prepared,
                            enum memory_state state, double *us, struct error *error)
{
    enum status status = lead_up_to(sandbox, state, error);
    return status == STATUS_OK ? trial_run(sandbox, prepared, state, us, error) : status;
}

/* The error tells how the candidate differs from the original. */
static enum status run_reference(struct sandbox *sandbox, enum memory_state state,
                                 struct error *error)
{
    double us;
    struct error failure = {0};
    enum status status = run_from(sandbox, sandbox->reference, state, &us, &failure);
    if (status != STATUS_OK) {
        error->code = failure.code;
        error_format(error, "%s; the rule's `reference` cannot judge that: %s", error_text(error),
                     error_text(&failure));
    }
    error_clear(&failure);
    return status == STATUS_SKIPPED ? STATUS_MISMATCH : status;
}

/* After a run that has missed the original's results, which are then no longer kept. */
static enum status match_reference(struct sandbox *sandbox, const struct variant_launch *prepared,
                                   enum memory_state state, struct error *error)
{
    enum status status = exactness_admit(sandbox, error);
    if (status != STATUS_OK)
        return status;
    if (!sandbox->reference) {
        sandbox->wants_reference = true;
        return STATUS_SKIPPED;
    }
    double us;
    status = run_reference(sandbox, state, error);
    if (status == STATUS_OK)
        status = exactness_adopt_reference(sandbox, error);
    if (status == STATUS_OK)
        status = run_from(sandbox, prepared, state, &us, error);
    return status == STATUS_OK ? exactness_judge(sandbox, error) : status;
}

static enum status match_original(struct sandbox *sandbox, const struct variant_launch *prepared,
                                  enum memory_state state, double *us, struct error *error)
{
    enum status status = keep_original(sandbox, state, error);
    if (status == STATUS_OK)
        status = run_from(sandbox, prepared, state, us, error);
    if (status != STATUS_OK)
        return status;
    status = compare_with(sandbox, EXPECT_ORIGINAL, error);
    return status == STATUS_MISMATCH && prepared && sandbox->job->rule->reference
               ? match_reference(sandbox, prepared, state, error)
               : status;
}

enum status verify_candidate(struct sandbox *sandbox, const struct variant_launch *prepared,
                             double *us, struct error *error)
{
    return match_original(sandbox, prepared, plainest(sandbox, STATE_TRIAL), us, error);
}

enum status verify_on_real_data(struct sandbox *sandbox, const struct variant_launch *prepared,
                                double *us, struct error *error)
{
    return match_original(sandbox, prepared, STATE_BEFORE, us, error);
}

/* Integers may be indices or locks, so the original itself may not get through this. */
static enum status match_resumed(struct sandbox *sandbox, const struct variant_launch *prepared,
                                 struct error *error)
{
    double us;
    enum status status = keep_original(sandbox, STATE_RESUMED, error);
    if (status == STATUS_OK)
        status = compare_with(sandbox, EXPECT_BOUNDS, error);
    if (status == STATUS_OK)
        return match_original(sandbox, prepared, STATE_RESUMED, &us, error);
    sandbox->is_spent = true;
    return STATUS_OK;
}

/* In the application, the original runs if the driver refuses a later launch. */
static enum status match_interrupted(struct sandbox *sandbox, const struct variant_launch *prepared,
                                     struct error *error)
{
    enum status status = keep_original(sandbox, STATE_BEFORE, error);
    for (size_t count = 1; status == STATUS_OK && count < prepared->launch_count; count++) {
        status = trial_run_interrupted(sandbox, prepared, count, error);
        if (status == STATUS_OK)
            status = compare_with(sandbox, EXPECT_ORIGINAL, error);
    }
    return status;
}

/* Poison is NaN or -1, which a maximum or a minimum may ignore. These bytes make the greatest and
 * the least numbers, with a sign and without. */
static enum status match_with_other_scratch(struct sandbox *sandbox,
                                            const struct variant_launch *prepared,
                                            struct error *error)
{
    static const uint8_t fills[] = {0x7F, 0xFE, 0};
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < COUNT_OF(fills); i++) {
        double us;
        sandbox->scratch_flips = POISON ^ fills[i];
        status = verify_on_real_data(sandbox, prepared, &us, error);
    }
    sandbox->scratch_flips = 0;
    return status;
}

enum status verify_winner(struct sandbox *sandbox, const struct variant_launch *prepared,
                          struct error *error)
{
    double us;
    const char *circumstance = "on the application's own data";
    enum status status = verify_on_real_data(sandbox, prepared, &us, error);
    /* A candidate that needed the reference would miss the application's launch as well. */
    if (status == STATUS_OK && sandbox->kept_state == STATE_BEFORE)
        status = compare_with(sandbox, EXPECT_AFTER, error);
    if (status == STATUS_OK && prepared->variant->scratch_count) {
        circumstance = "with other bytes in its scratch memory";
        status = match_with_other_scratch(sandbox, prepared, error);
    }
    if (status == STATUS_OK && prepared->launch_count > 1) {
        circumstance = "only its last launch may change what the original reads; with the "
                       "original in place of a later launch";
        status = match_interrupted(sandbox, prepared, error);
    }
    if (status == STATUS_OK && memory_state_is_distinct(sandbox, STATE_PERTURBED)) {
        circumstance = "with other values in place of zeros";
        status = match_original(sandbox, prepared, STATE_PERTURBED, &us, error);
    }
    /* That check is for code that a person wrote. Its data can make a correct kernel race. */
    if (status == STATUS_OK && prepared->function && !prepared->recompiled &&
        memory_state_is_distinct(sandbox, STATE_RESUMED)) {
        circumstance = "with the launch's results in place of zeros";
        status = match_resumed(sandbox, prepared, error);
    }
    if (status != STATUS_OK && status < STATUS_DECLINED)
        error_format(error, "%s, %s", circumstance, error_text(error));
    return status;
}
