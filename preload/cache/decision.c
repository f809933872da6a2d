#include "preload/cache/decision.h"

#include <string.h>

json_object *decision_declined(const char *reason)
{
    json_object *record = json_object_new_object();
    record_put_text(record, "declined", reason);
    return record;
}

void decision_put_candidate(json_object *record, const char *name,
                            const struct candidate *candidate)
{
    json_object *params = json_object_new_object();
    for (size_t i = 0; candidate && i < candidate->variant->param_count; i++) {
        const struct param_value *value = candidate_value(candidate, i);
        if (value->is_number)
            record_put_integer(params, candidate->variant->param_names[i], value->number);
        else
            record_put_text(params, candidate->variant->param_names[i], value->text);
    }
    record_put_text(record, name, candidate ? candidate->variant->name : DECISION_ORIGINAL);
    record_put(record, "params", params);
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

bool decision_get_candidate(json_object *record, const char *name, const struct rule *rule,
                            struct candidate *candidate)
{
    const char *label = record_text_or(record, name, "");
    for (size_t i = 0; i < rule->variant_count; i++)
        if (strcmp(rule->variants[i].name, label) == 0)
            return choose_values(candidate, &rule->variants[i], record_get(record, "params"));
    return false;
}

char *decision_label(const struct rule *rule, json_object *record, const char *name)
{
    struct candidate candidate;
    char *text =
        decision_get_candidate(record, name, rule, &candidate) ? candidate_text(&candidate) : NULL;
    return text ? text : strdup(record_text_or(record, name, ""));
}
