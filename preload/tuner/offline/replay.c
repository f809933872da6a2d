#include "preload/tuner/offline/replay.h"

#include "policy/key.h"
#include "policy/match.h"
#include "preload/common/demangle.h"
#include "preload/common/options.h"
#include "preload/common/reach.h"
#include "preload/common/sources.h"

#include <stdlib.h>
#include <string.h>

void replay_policy_clear(struct replay_policy *policy)
{
    policy_free(policy->policy);
    free(policy->list);
    free(policy->base);
    *policy = (struct replay_policy){0};
}

/* The one that the library would load here, or else the one that the application had. */
static int load_policy(struct replay_policy *policy, json_object *record, struct error *error)
{
    const struct options *options = options_get();
    const char *list = options->policy;
    struct policy_places places = options->places;
    if (!list) {
        list = record_text_or(record, "policies", "");
        places.base = record_text_or(record, "base", "/");
    }
    if (policy->policy && strcmp(policy->list, list) == 0 && strcmp(policy->base, places.base) == 0)
        return 0;
    replay_policy_clear(policy);
    policy->list = strdup(list);
    policy->base = strdup(places.base);
    if (!policy->list || !policy->base)
        return error_no_memory(error);
    policy->policy = policy_new(list, &places, error);
    if (!policy->policy && !options->policy)
        return error_set(error,
                         "%s; that is the application's policy, and KTUNE_POLICY names "
                         "another",
                         error_text(error));
    return policy->policy ? 0 : -1;
}

/* The error tells of the last rule that came close. */
static bool takes(const struct replay *replay, const struct rule *rule,
                  const struct kernel_names *names, struct error *error)
{
    const struct layout *layout = &replay->capture.layout;
    if (!match_rule(rule, names) || (rule->has_code && rule->code != replay->key.code))
        return false;
    if (signature_fit(&rule->signature, layout->sizes, layout->count, error) < 0)
        error_format(error, "%s:%u: rule %s is passed over: %s", rule->file, rule->line, rule->name,
                     error_text(error));
    else if (!expression_holds(rule->when, &replay->scope))
        error_format(error, "%s:%u: the `when` of rule %s does not hold for the captured launch",
                     rule->file, rule->line, rule->name);
    else
        return true;
    return false;
}

static int find_rule(struct replay *replay, struct error *error)
{
    const struct policy *policy = replay->policy->policy;
    char *name = demangle(replay->capture.symbol);
    struct kernel_names *names = name ? kernel_names_new(replay->capture.symbol, name) : NULL;
    if (names) {
        error_format(error, "no rule in %s matches %s", replay->policy->list, name);
        for (size_t i = 0; !replay->key.rule && i < policy->rule_count; i++)
            if (takes(replay, &policy->rules[i], names, error))
                replay->key.rule = &policy->rules[i];
        kernel_names_free(names);
    }
    free(name);
    return replay->key.rule ? 0 : -1;
}

static int find_key(struct replay *replay, struct error *error)
{
    const struct rule *rule = replay->key.rule;
    struct key key;
    if (!key_evaluate(rule, &replay->scope, &key))
        return error_set(error, "%s:%u: the `key` of rule %s overflows or divides by zero",
                         rule->file, rule->line, rule->name);
    replay->key.key = replay->key_text = key_text(rule, key.words);
    if (!replay->key_text)
        return error_no_memory(error);
    if (sources_hash(rule, &replay->key.sources, error) < 0)
        return error_set(error, "a decision could not be kept, since %s", error_text(error));
    return 0;
}

int replay_open(struct replay *replay, const char *path, struct replay_policy *policy,
                struct error *error)
{
    struct capture *capture = &replay->capture;
    *replay = (struct replay){
        .policy = policy,
        .scope = {replay->arguments, &capture->shape, &capture->device, NULL, NULL},
    };
    if (capture_file_open(&replay->file, path, error) < 0)
        return -1;
    json_object *record = replay->file.record;
    if (capture_from_record(capture, record_get(record, "capture"), error) < 0 ||
        load_policy(policy, record, error) < 0 ||
        machine_choose(&replay->machine, &capture->gpu, record_text_or(record, "gpu", ""), error) <
            0)
        return -1;
    capture->gpu = replay->machine.uuid;
    capture->device = replay->machine.limits;
    layout_spread(&capture->layout, capture->arguments, replay->arguments);
    replay->key = (struct cache_key){.gpu = replay->machine.description,
                                     .symbol = capture->symbol,
                                     .code = record_hash(record, "code")};
    return find_rule(replay, error) < 0 ? -1 : find_key(replay, error);
}

int replay_prepare(struct replay *replay, struct error *error)
{
    if (replay->capture.snapshot_bytes != replay->file.memory_size)
        return error_set(error, "the capture's manifest is damaged");
    if (reach_refit(&replay->capture, replay->key.rule, &replay->scope, error) < 0 ||
        machine_check(&replay->machine, &replay->capture, error) < 0)
        return -1;
    return capture_file_verify(&replay->file, error);
}

void replay_close(struct replay *replay)
{
    free(replay->key_text);
    machine_clear(&replay->machine);
    capture_clear(&replay->capture);
    capture_file_close(&replay->file);
}
