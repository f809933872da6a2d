#include "preload/tuner/supervisor/write_decision.h"

#include "preload/tuner/supervisor/lessons.h"

#include <math.h>
#include <stdlib.h>

static struct candidate_result describe(const struct candidate_state *state)
{
    return (struct candidate_result){
        .label = candidate_state_label(state),
        .status = state->status,
        .us = state->status == STATUS_OK && state->samples.count ? candidate_us(state) : 0,
        .registers = state->registers,
        .spill_bytes = state->spill_bytes,
        .detail = state->status == STATUS_OK ? NULL : error_text(&state->detail),
    };
}

/* The rule's own budget would end another run's search at the same point; the process's would not.
 */
static bool is_complete(const struct candidate_set *set)
{
    const struct job *job = set->job;
    return !set->had_accident &&
           (!set->was_cut_short || job->request.budget_ms >= job->rule->budget_ms);
}

/* The driver wants an image aligned. */
#define IMAGE_ALIGNMENT 16

static void add_recompiled(json_object *list, struct text_builder *blob,
                           const struct candidate_state *state)
{
    static const char padding[IMAGE_ALIGNMENT];
    const struct blob *image = &state->build.code.blob;
    struct recompiled_code code = state->recompiled->code;
    code.image_offset = blob->length;
    code.image_size = image->size;
    code.source_offset = code.image_offset + code.image_size;
    code.source_size = strlen(state->recompiled->text);
    text_append(blob, image->data, image->size);
    text_append(blob, state->recompiled->text, code.source_size);
    text_append(blob, padding, round_up(blob->length, IMAGE_ALIGNMENT) - blob->length);
    record_append(list, recompiled_code_write(&code));
}

static bool set_code(struct decision *decision, const struct candidate_state *winner,
                     const struct candidate_state *general)
{
    const struct blob *image = &winner->build.code.blob;
    if (!winner->recompiled)
        return !image->size || blob_fill(&decision->message.blob, image->data, image->size) == 0;
    struct text_builder blob = {0};
    json_object *list = json_object_new_array();
    add_recompiled(list, &blob, winner);
    if (general)
        add_recompiled(list, &blob, general);
    size_t size = blob.length;
    decision->message.blob.data = text_finish(&blob);
    if (!decision->message.blob.data) {
        json_object_put(list);
        return false;
    }
    decision->message.blob.size = size;
    decision->recompiled = list;
    return true;
}

static void set_winner(struct decision *decision, const struct candidate_set *set,
                       const struct candidate_state *winner, const struct candidate_state *general)
{
    if (!set_code(decision, winner, general))
        winner = &set->original;
    decision->lessons = lessons_list(set, winner, general);
    decision->winner = candidate_state_label(winner);
    decision->function = winner->function;
    decision->starts_early = candidate_set_may_start_early(set, winner);
    decision->variables_checked = decision->message.blob.size > 0;
    decision->original_us = candidate_us(&set->original);
    decision->winner_us = candidate_us(winner);
    decision->overlap_us = winner->overlap_us;
    decision->uniform_inputs = set->client->uniform_inputs;
    decision->lasting = is_complete(set);
    decision->candidates = calloc(HASH_COUNT(set->states) + 1, sizeof *decision->candidates);
    for (const struct candidate_state *state = set->states; decision->candidates && state;
         state = state->hh.next)
        decision->candidates[decision->candidate_count++] = describe(state);
}

/* A candidate that was skipped although its `when` holds. */
static const struct candidate_state *find_unfit(const struct candidate_set *set)
{
    struct scope scope = set->job->scope;
    for (const struct candidate_state *state = set->states; state; state = state->hh.next) {
        scope.params = state->candidate.numbers;
        if (expression_holds(state->candidate.variant->when, &scope))
            return state;
    }
    return NULL;
}

static bool has_absolute_tolerance(const struct signature *signature)
{
    for (size_t i = 0; i < signature->field_count; i++)
        if (signature->fields[i].buffer.tolerance.atol > 0)
            return true;
    return false;
}

static void set_decline(struct decision *decision, const struct candidate_set *set, bool had_finals,
                        struct error *reason)
{
    const struct candidate_state *unfit = find_unfit(set);
    if (set->status != STATUS_OK) {
        error_format(reason, "%s", error_text(&set->reason));
        decision->inconclusive = set->status == STATUS_INCONCLUSIVE;
        decision->quiet =
            decision->inconclusive && !has_absolute_tolerance(&set->job->rule->signature);
        /* Under another rule the user has something to mend, which need not be the rule itself. */
        bool is_inherent = set->status == STATUS_NOT_DETERMINISTIC ||
                           (set->status == STATUS_NOT_REPRODUCED && set->job->rule->recompiles &&
                            !set->job->capture.targets_left_out);
        decision->lasting = is_inherent && !set->had_accident && !set->client->had_accident;
        decision->pointers = set->client->pointers;
    } else if (had_finals && set->original.status != STATUS_SKIPPED) {
        error_format(reason, "the original cannot be timed: %s", error_text(&set->original.detail));
    } else if (set->was_cut_short) {
        error_format(reason, "the time ran out before a candidate was measured; raise `budget_ms` "
                             "or KTUNE_BUDGET_S");
    } else if (unfit) {
        error_format(reason, "variant `%s` cannot run: %s", unfit->candidate.variant->name,
                     error_text(&unfit->detail));
        decision->lasting = true;
    } else {
        error_format(reason, "no variant's `when` admits this launch");
        decision->lasting = decision->quiet = true;
    }
    decision->declined = error_text(reason);
}

struct message write_decision(const struct candidate_set *set, const struct candidate_state *winner,
                              const struct candidate_state *general)
{
    struct decision decision = {.is_interim = set->tell_interim && winner,
                                .gpu_ms = set->client->allowance.spent_ms};
    const struct candidate_state *interim = set->interim;
    decision.is_wrong = interim && (interim->may_race || interim->status == STATUS_MISMATCH);
    struct error error = {0};
    if (source_hash(set->job->rule, &decision.sources, &error) < 0)
        decision.sources = 0;
    if (winner && set->status == STATUS_OK && isfinite(candidate_us(&set->original)))
        set_winner(&decision, set, winner, general);
    else
        set_decline(&decision, set, winner != NULL, &error);
    decision.message.record = decision_write(json_object_new_object(), &decision, DECISION_ALL);
    for (size_t i = 0; i < decision.candidate_count; i++)
        json_object_put(decision.candidates[i].label.params);
    json_object_put(decision.winner.params);
    json_object_put(decision.recompiled);
    json_object_put(decision.lessons);
    free(decision.candidates);
    error_clear(&error);
    return decision.message;
}
