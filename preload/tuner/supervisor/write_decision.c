#include "preload/tuner/supervisor/write_decision.h"

#include "preload/cache/decision.h"
#include "preload/cache/source_hash.h"

#include <math.h>
#include <stdlib.h>

static const char *const status_names[] = {
    [STATUS_OK] = "ok",
    [STATUS_MISMATCH] = "mismatch",
    [STATUS_FAULT] = "fault",
    [STATUS_TIMEOUT] = "timeout",
    [STATUS_COMPILE_FAILED] = "compile_failed",
    [STATUS_LAUNCH_FAILED] = "launch_failed",
    [STATUS_SKIPPED] = "skipped",
};

static json_object *describe(const struct candidate_state *state)
{
    json_object *record = json_object_new_object();
    decision_put_candidate(record, "variant", &state->candidate);
    record_put_text(record, "status", status_names[state->status]);
    if (state->status == STATUS_OK && state->samples.count)
        record_put_time(record, "us", candidate_us(state));
    record_share(record, "registers", state->facts);
    record_share(record, "spill_bytes", state->facts);
    if (state->status != STATUS_OK)
        record_put_text(record, "detail", error_text(&state->detail));
    return record;
}

/* The rule's own budget would end another run's search at the same point; the process's would not.
 */
static bool is_complete(const struct candidate_set *set)
{
    const struct job *job = set->job;
    return !set->had_accident &&
           (!set->was_cut_short ||
            record_time(job->request.record, "budget_ms") >= job->rule->budget_ms);
}

static struct message announce(const struct candidate_set *set,
                               const struct candidate_state *winner)
{
    struct message decision = {.record = json_object_new_object()};
    const struct blob *image = &winner->build.code.blob;
    if (image->size && blob_fill(&decision.blob, image->data, image->size) < 0)
        winner = &set->original;
    json_object *record = decision.record;
    decision_put_candidate(record, "winner", winner->number ? &winner->candidate : NULL);
    record_share(record, "function", winner->facts);
    record_put_time(record, "original_us", candidate_us(&set->original));
    record_put_time(record, "winner_us", candidate_us(winner));
    json_object *candidates = json_object_new_array();
    for (const struct candidate_state *state = set->states; state; state = state->hh.next)
        record_append(candidates, describe(state));
    record_put(record, "candidates", candidates);
    if (set->client->uniform_inputs)
        record_put_flag(record, "uniform_inputs", true);
    record_put_flag(record, "lasting", is_complete(set));
    return decision;
}

/* A candidate that was skipped although its `when` holds. */
static const struct candidate_state *find_odd(const struct candidate_set *set)
{
    struct scope scope = set->job->scope;
    for (const struct candidate_state *state = set->states; state; state = state->hh.next) {
        scope.params = state->candidate.numbers;
        if (expression_holds(state->candidate.variant->when, &scope))
            return state;
    }
    return NULL;
}

static json_object *decline(const struct candidate_set *set, const struct candidate_state *winner)
{
    if (set->status != STATUS_OK) {
        json_object *record = decision_declined(error_text(&set->reason));
        record_put_flag(record, "inconclusive", set->status == STATUS_INCONCLUSIVE);
        record_put_flag(record, "lasting",
                        set->status == STATUS_NOT_DETERMINISTIC && !set->had_accident);
        return record;
    }
    if (winner && set->original.status != STATUS_SKIPPED) {
        char *reason =
            text_format("the original cannot be timed: %s", error_text(&set->original.detail));
        json_object *record = decision_declined(reason ? reason : "the original cannot be timed");
        free(reason);
        return record;
    }
    if (set->was_cut_short)
        return decision_declined("the time ran out before a candidate was measured; raise "
                                 "`budget_ms` or KTUNE_BUDGET_S");
    const struct candidate_state *unfit = find_odd(set);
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

struct message write_decision(const struct candidate_set *set, const struct candidate_state *winner)
{
    struct message decision = MESSAGE_EMPTY;
    if (winner && set->status == STATUS_OK && isfinite(candidate_us(&set->original)))
        decision = announce(set, winner);
    else
        decision.record = decline(set, winner);
    uint64_t sources;
    struct error error = {0};
    if (source_hash(set->job->rule, &sources, &error) == 0)
        record_put_hash(decision.record, "sources", sources);
    error_clear(&error);
    return decision;
}
