#include "preload/tuner/supervisor/contest.h"

#include "preload/common/clock.h"
#include "preload/common/decision.h"

/* A trial that runs when the budget ends gets this long. */
#define LAST_TRIAL_MS 5000

/* One that hangs must leave time for the others. */
#define TRIAL_SHARE 0.25

/* A space may have any number of candidates that `when` excludes. The trace lists the first. */
#define MAX_UNFIT 32

/* One order takes about this much of the candidate's time, within the bounds below. */
#define ORDER_US 2000
#define LONG_KERNEL_US 20000
#define LEAST_SAMPLES 3

void contest_open(struct contest *contest, const struct job *job, struct builder *builder,
                  struct sandbox *sandbox)
{
    double deadline = clock_now_ms() + record_time(job->request.record, "budget_ms");
    *contest = (struct contest){
        .job = job,
        .builder = builder,
        .sandbox = sandbox,
        .original.build.code = MESSAGE_EMPTY,
        .search_deadline = deadline,
        .trial_deadline = deadline + LAST_TRIAL_MS,
    };
    builder_begin(builder, job);
    sandbox_begin(sandbox, job);
}

static void clear_entrant(struct entrant *entrant)
{
    build_clear(&entrant->build);
    error_clear(&entrant->detail);
    json_object_put(entrant->facts);
}

void contest_clear(struct contest *contest)
{
    sandbox_end(contest->sandbox);
    struct entrant *entrant = contest->entrants;
    HASH_CLEAR(hh, contest->entrants);
    for (struct entrant *next; entrant; entrant = next) {
        next = entrant->hh.next;
        clear_entrant(entrant);
        free(entrant);
    }
    clear_entrant(&contest->original);
    error_clear(&contest->reason);
}

static void end(struct contest *contest, enum status status, const char *reason)
{
    if (contest->status != STATUS_OK)
        return;
    contest->status = status;
    error_format(&contest->reason, "%s", reason);
}

static bool is_alive(struct contest *contest)
{
    if (contest->builder->abandoned())
        end(contest, STATUS_DECLINED, "the application no longer waits");
    return contest->status == STATUS_OK;
}

bool contest_goes_on(struct contest *contest)
{
    contest->was_cut_short |= clock_now_ms() >= contest->search_deadline;
    return !contest->was_cut_short && is_alive(contest);
}

double entrant_us(const struct entrant *entrant)
{
    return entrant && entrant->status == STATUS_OK ? samples_typical(&entrant->samples) : INFINITY;
}

static struct message write_order(const struct entrant *entrant, enum order order)
{
    json_object *record = json_object_new_object();
    record_put_integer(record, "order", order);
    record_put_integer(record, "entrant", entrant->number);
    decision_put_candidate(record, "variant", entrant->number ? &entrant->candidate : NULL);
    record_share(record, "function", entrant->build.code.record);
    double us = entrant->rough_us;
    double samples = fmin(fmax(ORDER_US / us, LEAST_SAMPLES), PROTOCOL_MAX_SAMPLES);
    record_put_integer(record, "samples", us > LONG_KERNEL_US ? 1 : (int64_t)samples);
    return (struct message){.record = record, .blob = entrant->build.code.blob};
}

static void read_answer(struct entrant *entrant, enum order order, json_object *answer)
{
    json_object *times = record_get(answer, "times");
    for (size_t i = 0; i < record_length(times); i++) {
        double us = json_object_get_double(json_object_array_get_idx(times, i));
        if (order == ORDER_TIME)
            samples_add(&entrant->samples, us);
        else
            entrant->rough_us = us;
    }
    if (entrant->samples.count)
        entrant->rough_us = samples_typical(&entrant->samples);
    if (!entrant->facts)
        entrant->facts = json_object_get(answer);
}

bool contest_order(struct contest *contest, struct entrant *entrant, enum order order)
{
    if (entrant->status != STATUS_OK || !is_alive(contest))
        return false;
    /* After a cooperative launch, a kernel that synchronises its grid works in an ordinary one too.
     * In the application it would trap. */
    bool cooperative = entrant->number && entrant->candidate.variant->cooperative;
    if (order == ORDER_CONFIRM && !cooperative && contest->sandbox->ran_cooperative)
        sandbox_stop(contest->sandbox);
    struct message message = write_order(entrant, order);
    record_put_time(message.record, "patience_ms",
                    fmax(contest->search_deadline - clock_now_ms(), 0) * TRIAL_SHARE);
    struct message answer;
    entrant->status =
        sandbox_ask(contest->sandbox, &message, contest->trial_deadline, &answer, &entrant->detail);
    contest->sandbox->ran_cooperative |= cooperative && contest->sandbox->is_ready;
    contest->had_accident |= contest->sandbox->had_accident;
    read_answer(entrant, order, answer.record);
    json_object_put(message.record);
    message_clear(&answer);
    if (entrant->status >= STATUS_DECLINED)
        end(contest, entrant->status, error_text(&entrant->detail));
    contest->was_cut_short |= clock_now_ms() >= contest->trial_deadline;
    return entrant->status == STATUS_OK;
}

static void judge(struct contest *contest, struct entrant *entrant)
{
    struct build *build = &entrant->build;
    if (!contest_goes_on(contest) ||
        !build_finish(build, contest->builder, contest->search_deadline)) {
        contest->was_cut_short = true;
        entrant->status = STATUS_SKIPPED;
        error_format(&entrant->detail, "the time for tuning ran out; raise `budget_ms`");
    } else if (record_text(build->code.record, "failure")) {
        contest->had_accident |= record_flag(build->code.record, "accidental");
        entrant->status = STATUS_COMPILE_FAILED;
        error_format(&entrant->detail, "%s", record_text(build->code.record, "failure"));
    } else if (contest_order(contest, entrant, ORDER_VERIFY)) {
        contest_order(contest, entrant, ORDER_TIME);
    }
    contest->judged_count += entrant->status != STATUS_SKIPPED;
    if (entrant->status != STATUS_OK)
        build_clear(build);
}

static void judge_next(struct contest *contest)
{
    struct entrant *entrant = contest->waiting;
    judge(contest, entrant);
    do
        entrant = entrant->hh.next;
    while (entrant && entrant->status != STATUS_OK);
    contest->waiting = entrant;
    contest->waiting_count--;
}

void contest_settle(struct contest *contest)
{
    while (contest->waiting)
        judge_next(contest);
}

bool contest_admits(const struct contest *contest, const struct candidate *candidate)
{
    struct shape shape;
    return !candidate_shape(candidate, &contest->job->scope, &shape);
}

static struct entrant *add_entrant(struct contest *contest, const struct candidate *candidate)
{
    struct entrant *entrant = calloc(1, sizeof *entrant);
    if (entrant) {
        entrant->candidate = *candidate;
        entrant->number = (int64_t)HASH_COUNT(contest->entrants) + 1;
        entrant->build.code = MESSAGE_EMPTY;
        HASH_ADD(hh, contest->entrants, candidate, sizeof *candidate, entrant);
    }
    if (entrant && entrant->hh.tbl)
        return entrant;
    free(entrant);
    end(contest, STATUS_DECLINED, "the tuner is out of memory");
    return NULL;
}

static void start(struct contest *contest, struct entrant *entrant)
{
    struct error error = {0};
    if (sandbox_start(contest->sandbox, contest->trial_deadline, &error) < 0)
        end(contest, STATUS_DECLINED, error_text(&error));
    error_clear(&error);
    build_start(&entrant->build, contest->builder, &entrant->candidate);
    if (!contest->waiting)
        contest->waiting = entrant;
    if (++contest->waiting_count > builder_width())
        judge_next(contest);
}

struct entrant *contest_enter(struct contest *contest, const struct candidate *candidate)
{
    struct shape shape;
    const char *obstacle = candidate_shape(candidate, &contest->job->scope, &shape);
    if (obstacle && contest->unfit_count == MAX_UNFIT)
        return NULL;
    struct entrant *entrant;
    HASH_FIND(hh, contest->entrants, candidate, sizeof *candidate, entrant);
    if (!entrant && (entrant = add_entrant(contest, candidate))) {
        if (obstacle) {
            contest->unfit_count++;
            entrant->status = STATUS_SKIPPED;
            error_format(&entrant->detail, "%s", obstacle);
        } else {
            start(contest, entrant);
        }
    }
    return obstacle ? NULL : entrant;
}
