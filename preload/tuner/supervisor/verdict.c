#include "preload/tuner/supervisor/verdict.h"

#include "preload/common/decision.h"
#include "preload/common/sources.h"

static const char *const status_names[] = {
    [STATUS_OK] = "ok",
    [STATUS_MISMATCH] = "mismatch",
    [STATUS_FAULT] = "fault",
    [STATUS_TIMEOUT] = "timeout",
    [STATUS_COMPILE_FAILED] = "compile_failed",
    [STATUS_LAUNCH_FAILED] = "launch_failed",
    [STATUS_SKIPPED] = "skipped",
};

static json_object *describe(const struct entrant *entrant)
{
    json_object *record = json_object_new_object();
    decision_put_candidate(record, "variant", &entrant->candidate);
    record_put_text(record, "status", status_names[entrant->status]);
    if (entrant->status == STATUS_OK && entrant->samples.count)
        record_put_time(record, "us", entrant_us(entrant));
    record_share(record, "registers", entrant->facts);
    record_share(record, "spill_bytes", entrant->facts);
    if (entrant->status != STATUS_OK)
        record_put_text(record, "detail", error_text(&entrant->detail));
    return record;
}

/* The rule's own budget would end another run's search at the same point; the process's would not.
 */
static bool is_complete(const struct contest *contest)
{
    const struct job *job = contest->job;
    return !contest->had_accident &&
           (!contest->was_cut_short ||
            record_time(job->request.record, "budget_ms") >= job->rule->budget_ms);
}

static struct message announce(const struct contest *contest, const struct entrant *winner)
{
    struct message decision = {.record = json_object_new_object()};
    const struct blob *image = &winner->build.code.blob;
    if (image->size && blob_fill(&decision.blob, image->data, image->size) < 0)
        winner = &contest->original;
    json_object *record = decision.record;
    decision_put_candidate(record, "winner", winner->number ? &winner->candidate : NULL);
    record_share(record, "function", winner->facts);
    record_put_time(record, "original_us", entrant_us(&contest->original));
    record_put_time(record, "winner_us", entrant_us(winner));
    json_object *candidates = json_object_new_array();
    for (const struct entrant *entrant = contest->entrants; entrant; entrant = entrant->hh.next)
        record_append(candidates, describe(entrant));
    record_put(record, "candidates", candidates);
    if (contest->sandbox->uniform_inputs)
        record_put_flag(record, "uniform_inputs", true);
    record_put_flag(record, "lasting", is_complete(contest));
    return decision;
}

/* A candidate that was skipped although its `when` holds. */
static const struct entrant *find_odd(const struct contest *contest)
{
    struct scope scope = contest->job->scope;
    for (const struct entrant *entrant = contest->entrants; entrant; entrant = entrant->hh.next) {
        scope.params = entrant->candidate.numbers;
        if (expression_holds(entrant->candidate.variant->when, &scope))
            return entrant;
    }
    return NULL;
}

static json_object *decline(const struct contest *contest, const struct entrant *winner)
{
    if (contest->status != STATUS_OK) {
        json_object *record = decision_declined(error_text(&contest->reason));
        record_put_flag(record, "inconclusive", contest->status == STATUS_INCONCLUSIVE);
        record_put_flag(record, "lasting",
                        contest->status == STATUS_NOT_DETERMINISTIC && !contest->had_accident);
        return record;
    }
    if (winner && contest->original.status != STATUS_SKIPPED) {
        char *reason =
            text_format("the original cannot be timed: %s", error_text(&contest->original.detail));
        json_object *record = decision_declined(reason ? reason : "the original cannot be timed");
        free(reason);
        return record;
    }
    if (contest->was_cut_short)
        return decision_declined("the time ran out before a candidate was measured; raise "
                                 "`budget_ms` or KTUNE_BUDGET_S");
    const struct entrant *unfit = find_odd(contest);
    char *reason = unfit ? text_format("variant `%s` cannot run: %s",
                                       unfit->candidate.variant->name, error_text(&unfit->detail))
                         : NULL;
    json_object *record =
        decision_declined(reason ? reason : "no variant's `when` admits this launch");
    free(reason);
    record_put_flag(record, "quiet", !unfit);
    record_put_flag(record, "lasting", true);
    return record;
}

struct message verdict_write(const struct contest *contest, const struct entrant *winner)
{
    struct message decision = MESSAGE_EMPTY;
    if (winner && contest->status == STATUS_OK && isfinite(entrant_us(&contest->original)))
        decision = announce(contest, winner);
    else
        decision.record = decline(contest, winner);
    uint64_t sources;
    struct error error = {0};
    if (sources_hash(contest->job->rule, &sources, &error) == 0)
        record_put_hash(decision.record, "sources", sources);
    error_clear(&error);
    return decision;
}
