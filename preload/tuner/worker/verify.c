#include "preload/tuner/worker/verify.h"

#include "preload/tuner/worker/compare.h"
#include "preload/tuner/worker/state.h"
#include "preload/tuner/worker/trial.h"

#define REPLAYS 3

static const char *advice(enum state state, enum status status)
{
    if (state == STATE_TRIAL)
        return "check `write_only` and `reset_to_zero`: the kernel may need what those buffers "
               "held";
    if (state == STATE_PERTURBED)
        return "it needs the zeros in a floating-point buffer; name that in `ignore`";
    if (status == STATUS_TIMEOUT)
        return "if it waits for another kernel or the host, switch that off with `while_tuning`";
    return "it may reach memory that was not captured, through a table of pointers, a texture, a "
           "variable that `globals` lacks, or a size in `args` that is too small; or it may write "
           "a `const` buffer";
}

static enum status run_original(struct bench *bench, enum state state, struct error *error)
{
    double us;
    enum status status = trial_run(bench, NULL, state, &us, error);
    if (status == STATUS_OK)
        bench->original_us = us;
    if (status == STATUS_OK || status == STATUS_DECLINED)
        return status;
    error_format(error, "the original fails in the sandbox: %s; %s", error_text(error),
                 advice(state, status));
    return STATUS_DECLINED;
}

static enum state plainest(const struct bench *bench, enum state state)
{
    return state_is_distinct(bench, state) ? state : STATE_BEFORE;
}

/* Comes before a run from that state. */
static enum status lead_up_to(struct bench *bench, enum state state, struct error *error)
{
    return state < STATE_PERTURBED || state_has_after(bench)
               ? STATUS_OK
               : run_original(bench, STATE_BEFORE, error);
}

static enum status make_reference(struct bench *bench, enum state state, struct error *error)
{
    if (bench->reference_state == state)
        return STATUS_OK;
    enum status status = lead_up_to(bench, state, error);
    if (status == STATUS_OK)
        status = run_original(bench, state, error);
    if (status == STATUS_OK)
        state_keep(bench, state);
    return status;
}

/* A mismatch here is the original's own, and becomes the given status. */
static enum status demand(struct bench *bench, enum standard standard, enum status failure,
                          const char *finding, const char *remedy, struct error *error)
{
    enum status status = compare_with(bench, standard, error);
    if (status != STATUS_MISMATCH)
        return status;
    error_format(error, "%s: %s; %s", finding, error_text(error), remedy);
    return failure;
}

/* "After" is spared from the first replay on that differs from it in any bit. */
static enum status replay_once(struct bench *bench, struct error *error)
{
    const struct job *job = bench->job;
    enum status status = run_original(bench, STATE_BEFORE, error);
    if (status != STATUS_OK || !copies_share_after(&bench->copies) ||
        record_flag(job->request.record, "after_is_lost"))
        return status;
    status = compare_with(bench, STANDARD_EXACTLY_AFTER, error);
    if (status != STATUS_MISMATCH)
        return status;
    return copies_part(&bench->copies, &job->capture, &bench->holdings, &bench->toolbox, error) < 0
               ? STATUS_DECLINED
               : STATUS_OK;
}

static enum status replay(struct bench *bench, struct error *error)
{
    enum status status = replay_once(bench, error);
    if (status == STATUS_OK)
        state_keep(bench, STATE_BEFORE);
    if (status == STATUS_OK)
        status = demand(
            bench, STANDARD_BOUNDS, STATUS_DECLINED, "the original is out of bounds",
            "correct `args`, unless it follows a table of pointers to memory that was not captured",
            error);
    for (int i = 1; status == STATUS_OK && i < REPLAYS; i++) {
        status = replay_once(bench, error);
        if (status == STATUS_OK)
            status = demand(bench, STANDARD_REFERENCE, STATUS_NOT_DETERMINISTIC,
                            "the original's results differ from run to run",
                            "declare floating-point buffers in `args` with a `tolerance` that "
                            "covers this, and name scratch space in `ignore`",
                            error);
    }
    if (status != STATUS_OK)
        return status;
    return demand(bench, STANDARD_AFTER, STATUS_DECLINED,
                  "the original does not reproduce the application's launch",
                  "list the variables that it reads in `globals`, declare `volatile` what others "
                  "or `while_tuning` change, or give a `tolerance` if its rounding varies",
                  error);
}

enum status verify_original(struct bench *bench, struct error *error)
{
    enum state state = plainest(bench, STATE_TRIAL);
    enum status status = replay(bench, error);
    if (status == STATUS_OK)
        status = make_reference(bench, state, error);
    if (status != STATUS_OK)
        return status;
    return state_restore(bench, state, error) < 0 ? STATUS_DECLINED : compare_survey(bench, error);
}

static enum status match_original(struct bench *bench, const struct binding *binding,
                                  enum state state, double *us, struct error *error)
{
    enum status status = make_reference(bench, state, error);
    if (status == STATUS_OK)
        status = lead_up_to(bench, state, error);
    if (status == STATUS_OK)
        status = trial_run(bench, binding, state, us, error);
    return status == STATUS_OK ? compare_with(bench, STANDARD_REFERENCE, error) : status;
}

enum status verify_candidate(struct bench *bench, const struct binding *binding, double *us,
                             struct error *error)
{
    return match_original(bench, binding, plainest(bench, STATE_TRIAL), us, error);
}

/* Integers may be indices or locks, so the original itself may not get through this. */
static enum status match_resumed(struct bench *bench, const struct binding *binding,
                                 struct error *error)
{
    double us;
    enum status status = make_reference(bench, STATE_RESUMED, error);
    if (status == STATUS_OK)
        status = compare_with(bench, STANDARD_BOUNDS, error);
    if (status == STATUS_OK)
        return match_original(bench, binding, STATE_RESUMED, &us, error);
    bench->is_spent = true;
    return STATUS_OK;
}

enum status verify_winner(struct bench *bench, const struct binding *binding, struct error *error)
{
    double us;
    const char *circumstance = "on the application's own data";
    enum status status = match_original(bench, binding, STATE_BEFORE, &us, error);
    if (status == STATUS_OK)
        status = compare_with(bench, STANDARD_AFTER, error);
    if (status == STATUS_OK && state_is_distinct(bench, STATE_PERTURBED)) {
        circumstance = "with other values in place of zeros";
        status = match_original(bench, binding, STATE_PERTURBED, &us, error);
    }
    if (status == STATUS_OK && binding->function && state_is_distinct(bench, STATE_RESUMED)) {
        circumstance = "with the launch's results in place of zeros";
        status = match_resumed(bench, binding, error);
    }
    if (status != STATUS_OK && status != STATUS_DECLINED)
        error_format(error, "%s, %s", circumstance, error_text(error));
    return status;
}
