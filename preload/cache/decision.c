#include "preload/cache/decision.h"

#include <stdlib.h>

static const struct {
    const char *name;
    const char *meaning;
} statuses[] = {
    [STATUS_OK] = {"ok", "it is right"},
    [STATUS_MISMATCH] = {"mismatch", "its results differ"},
    [STATUS_FAULT] = {"fault", "it faulted"},
    [STATUS_TIMEOUT] = {"timeout", "it did not end in time"},
    [STATUS_COMPILE_FAILED] = {"compile_failed", "it does not compile"},
    [STATUS_LAUNCH_FAILED] = {"launch_failed", "it cannot be launched"},
    [STATUS_SKIPPED] = {"skipped", "it was skipped"},
};

static const struct record_member members[] = {
    RECORD_MEMBER("declined", decision, declined, DECISION_REMARKS),
    RECORD_MEMBER("quiet", decision, quiet, DECISION_LAUNCH | RECORD_OPTIONAL),
    RECORD_MEMBER("winner", decision, winner.variant, DECISION_WINNER),
    RECORD_MEMBER("params", decision, winner.params, DECISION_WINNER),
    RECORD_MEMBER("function", decision, function, DECISION_LAUNCH),
    RECORD_MEMBER("starts_early", decision, starts_early, DECISION_LAUNCH | RECORD_OPTIONAL),
    RECORD_MEMBER("variables_checked", decision, variables_checked,
                  DECISION_LAUNCH | RECORD_OPTIONAL),
    RECORD_MEMBER("original_us", decision, original_us, DECISION_TIMES | RECORD_OPTIONAL),
    RECORD_MEMBER("winner_us", decision, winner_us, DECISION_TIMES | RECORD_OPTIONAL),
    RECORD_MEMBER("overlap_us", decision, overlap_us, DECISION_TIMES | RECORD_OPTIONAL),
    RECORD_MEMBER("tuning_ms", decision, tuning_ms, DECISION_TIMES | RECORD_OPTIONAL),
    RECORD_MEMBER("uniform_inputs", decision, uniform_inputs, DECISION_REMARKS | RECORD_OPTIONAL),
    RECORD_MEMBER("recompiled", decision, recompiled, DECISION_LAUNCH),
    RECORD_MEMBER("lessons", decision, lessons, DECISION_LAUNCH),
    RECORD_MEMBER("inconclusive", decision, inconclusive, DECISION_LAUNCH | RECORD_OPTIONAL),
    RECORD_MEMBER("attempts", decision, attempts, DECISION_LAUNCH | RECORD_OPTIONAL),
    RECORD_MEMBER_AS(RECORD_HASH, "inputs", decision, inputs, DECISION_LAUNCH | RECORD_OPTIONAL),
    RECORD_MEMBER("restarts", decision, restarts, DECISION_LAUNCH | RECORD_OPTIONAL),
    RECORD_MEMBER("interim", decision, is_interim, DECISION_REMARKS | RECORD_OPTIONAL),
    RECORD_MEMBER("for_kernel", decision, is_for_kernel, DECISION_PASSING),
    RECORD_MEMBER("wrong", decision, is_wrong, DECISION_LAUNCH | RECORD_OPTIONAL),
    RECORD_MEMBER("pointers", decision, pointers, DECISION_PASSING),
    RECORD_MEMBER("gpu_ms", decision, gpu_ms, DECISION_PASSING),
    RECORD_MEMBER("lasting", decision, lasting, DECISION_PASSING),
    RECORD_MEMBER_AS(RECORD_HASH, "sources", decision, sources, DECISION_PASSING),
    {0},
};

const struct record_member label_members[] = {
    RECORD_MEMBER("variant", candidate_label, variant, 0),
    RECORD_MEMBER("params", candidate_label, params, 0),
    {0},
};

#define RESULT_LOADED 1

static const struct record_member result_members[] = {
    RECORD_MEMBER("variant", candidate_result, label.variant, 0),
    RECORD_MEMBER("params", candidate_result, label.params, 0),
    RECORD_MEMBER("status", candidate_result, status_name, 0),
    RECORD_MEMBER("us", candidate_result, us, RECORD_OPTIONAL),
    RECORD_MEMBER("registers", candidate_result, registers, RESULT_LOADED),
    RECORD_MEMBER("spill_bytes", candidate_result, spill_bytes, RESULT_LOADED),
    RECORD_MEMBER("detail", candidate_result, detail, 0),
    {0},
};

json_object *decision_write_result(json_object *record, struct candidate_result result)
{
    result.status_name = status_name(result.status);
    return record_write(record, result_members, &result, result.registers ? RESULT_LOADED : 0);
}

json_object *decision_write(json_object *record, const struct decision *decision, unsigned parts)
{
    record_write(record, members, decision, parts);
    if (!(parts & DECISION_CANDIDATES) || !decision->winner.variant)
        return record;
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < decision->candidate_count; i++)
        record_append(list,
                      decision_write_result(json_object_new_object(), decision->candidates[i]));
    record_put(record, "candidates", list);
    return record;
}

void decision_read(struct decision *decision, struct message message)
{
    *decision = (struct decision){.message = message};
    record_read(message.record, members, decision);
    decision->candidates =
        record_read_list(message.record, "candidates", result_members, sizeof *decision->candidates,
                         &decision->candidate_count);
    for (size_t i = 0; i < decision->candidate_count; i++) {
        struct candidate_result *result = &decision->candidates[i];
        while (result->status < STATUS_SKIPPED &&
               !text_equals(result->status_name, status_name(result->status)))
            result->status++;
    }
}

void decision_decline(struct decision *decision, const char *reason)
{
    json_object *record = decision_write(json_object_new_object(),
                                         &(struct decision){.declined = reason}, DECISION_ALL);
    decision_read(decision, (struct message){.record = record});
}

void decision_clear(struct decision *decision)
{
    free(decision->candidates);
    message_clear(&decision->message);
    *decision = (struct decision){0};
}

void decision_keep_tries(struct decision *decision, const struct decision *tries)
{
    if (!decision->inconclusive)
        return;
    decision->attempts = tries->attempts;
    decision->inputs = tries->inputs;
    decision->restarts = tries->restarts;
    decision->lasting = true;
}

bool decision_keeps_original(const struct decision *decision)
{
    return text_equals(decision->winner.variant, DECISION_ORIGINAL);
}

const char *status_name(enum status status)
{
    return statuses[status].name;
}

const char *status_meaning(enum status status)
{
    return statuses[status].meaning;
}

struct candidate_label label_of_candidate(const struct candidate *candidate)
{
    json_object *params = json_object_new_object();
    for (size_t i = 0; candidate && i < candidate->variant->param_count; i++) {
        const struct param_value *value = candidate_value(candidate, i);
        if (value->is_number)
            record_put_integer(params, candidate->variant->param_names[i], value->number);
        else
            record_put_text(params, candidate->variant->param_names[i], value->text);
    }
    return (struct candidate_label){candidate ? candidate->variant->name : DECISION_ORIGINAL,
                                    params};
}

static bool choose_value(struct candidate *candidate, size_t param, json_object *params)
{
    const struct variant *variant = candidate->variant;
    const struct axis *axis = &variant->groups[candidate->group].axes[param];
    const char *text = json_object_get_string(record_get(params, variant->param_names[param]));
    for (size_t choice = 0; text && choice < axis->count; choice++) {
        if (strcmp(axis->values[choice].text, text) == 0) {
            candidate_choose(candidate, param, choice);
            return true;
        }
    }
    return false;
}

static bool choose_values(struct candidate *candidate, const struct variant *variant,
                          json_object *params)
{
    for (size_t group = 0; group < variant->group_count; group++) {
        candidate_first(candidate, variant, group);
        size_t chosen = 0;
        while (chosen < variant->param_count && choose_value(candidate, chosen, params))
            chosen++;
        if (chosen == variant->param_count)
            return true;
    }
    return false;
}

bool label_find(struct candidate_label label, const struct rule *rule, struct candidate *candidate)
{
    for (size_t i = 0; i < rule->variant_count; i++)
        if (text_equals(rule->variants[i].name, label.variant))
            return choose_values(candidate, &rule->variants[i], label.params);
    return false;
}

char *label_text(struct candidate_label label)
{
    struct text_builder text = {0};
    text_append_format(&text, "%s", text_or_empty(label.variant));
    if (json_object_is_type(label.params, json_type_object)) {
        json_object_object_foreach (label.params, param, value)
            text_append_format(&text, " %s=%s", param,
                               text_or_empty(json_object_get_string(value)));
    }
    return text_finish(&text);
}
