#include "preload/cli/report/standing.h"

#include "policy/base/hash.h"
#include "policy/fingerprint.h"
#include "preload/cache/build_inputs.h"
#include "preload/cli/auto_policy.h"
#include "preload/common/options.h"

#include <stdlib.h>

enum answer {
    ANSWER_UNKNOWN = 1,
    ANSWER_GONE,
    ANSWER_IN_FORCE,
    ANSWER_AUTOMATIC, /* And in force. */
};

static bool is_in_force(enum answer answer)
{
    return answer >= ANSWER_IN_FORCE;
}

/* Whether the cache would look for this rule's decisions in the item's folder. */
static bool owns_folder(const struct rule *rule, const struct cache_file *file)
{
    struct cache_key key = {.rule = rule, .gpu = text_or_empty(file->entry.gpu)};
    struct error error = {0};
    bool hashed = source_hash(rule, &key.sources, &error) == 0;
    error_clear(&error);
    return hashed && cache_folder(&key, file->entry.deterministic) == file->folder;
}

/* A decision names its rule's own file. An automatic policy may have included that, which makes the
 * rule automatic and gives it another fingerprint. */
static enum answer ask_rule(const struct rule *rule, const struct cache_file *file)
{
    if (strcmp(rule->name, file->entry.rule) != 0)
        return ANSWER_GONE;
    if (owns_folder(rule, file))
        return rule->is_automatic ? ANSWER_AUTOMATIC : ANSWER_IN_FORCE;
    if (rule->is_automatic || !rule->deterministic)
        return ANSWER_GONE;
    struct rule included = *rule;
    included.is_automatic = included.background = true;
    included.fingerprint = fingerprint_rule(&included);
    return owns_folder(&included, file) ? ANSWER_AUTOMATIC : ANSWER_GONE;
}

/* What `memory` calls a variant of the rule that owns the item's folder. The caller frees it. */
static char *variant_topic(const struct cache_file *file, const char *variant)
{
    return text_format(HASH_FORMAT " %s", file->folder, variant);
}

static void note_plain_reshapes(const struct rule *rule, const struct cache_file *file,
                                json_object *memory)
{
    for (size_t i = 0; i < rule->variant_count; i++) {
        char *topic = variant_topic(file, rule->variants[i].name);
        if (topic)
            record_put_flag(memory, topic, variant_is_plain_reshape(&rule->variants[i]));
        free(topic);
    }
}

/* The policy has been asked about the item. */
static bool is_plain_reshape(const struct cache_file *file, json_object *memory)
{
    char *topic = variant_topic(file, text_or_empty(file->entry.decision.winner.variant));
    bool is_reshape = topic && record_flag(memory, topic);
    free(topic);
    return is_reshape;
}

static enum answer ask_policy(const char *list, const struct cache_file *file, json_object *memory)
{
    struct error error = {0};
    struct policy *policy = list ? policy_new(list, &options_get()->places, &error) : NULL;
    error_clear(&error);
    if (!policy)
        return ANSWER_UNKNOWN;
    enum answer answer = ANSWER_GONE;
    for (size_t i = 0; answer == ANSWER_GONE && i < policy->rule_count; i++) {
        answer = ask_rule(&policy->rules[i], file);
        if (answer != ANSWER_GONE)
            note_plain_reshapes(&policy->rules[i], file, memory);
    }
    policy_free(policy);
    return answer;
}

/* The one that the item was made under, the one that is in force here, and the one that `ktune run`
 * falls back on. */
static enum answer ask_policies(const struct cache_file *file, json_object *memory)
{
    enum answer own = ask_policy(file->entry.policy, file, memory);
    enum answer answer = is_in_force(own) ? own : ask_policy(options_get()->policy, file, memory);
    if (!is_in_force(answer)) {
        char *fallback = auto_policy_find();
        answer = ask_policy(fallback, file, memory);
        free(fallback);
    }
    return is_in_force(answer) ? answer : own;
}

static enum answer find_answer(const struct cache_file *file, json_object *memory)
{
    char *topic = text_format(HASH_FORMAT "%s", file->folder, text_or_empty(file->entry.policy));
    enum answer answer = topic ? (enum answer)record_integer(memory, topic) : 0;
    if (!answer) {
        answer = ask_policies(file, memory);
        if (topic)
            record_put_integer(memory, topic, answer);
    }
    free(topic);
    return answer;
}

static double modified_s(const struct cache_file *file)
{
    return (double)file->status.st_mtim.tv_sec + (double)file->status.st_mtim.tv_nsec / 1e9;
}

/* Copying a cache changes the files' times, so those only break ties. */
static bool is_later(const struct cache_file *file, const struct cache_file *other)
{
    int64_t own = file->entry.time_s;
    int64_t others = other->entry.time_s;
    return own != others ? own > others : modified_s(file) > modified_s(other);
}

static bool replaces(const struct cache_file *file, const struct cache_file *other)
{
    const struct cache_entry *own = &file->entry;
    const struct cache_entry *others = &other->entry;
    return cache_file_is_decision_or_note(file) && own->rule && file->folder != other->folder &&
           text_equals(own->symbol, others->symbol) && text_equals(own->rule, others->rule) &&
           text_equals(own->policy, others->policy) && text_equals(own->gpu, others->gpu) &&
           own->deterministic == others->deterministic && is_later(file, other);
}

/* Where the item's own policy no longer loads, the latest version counts. */
struct standing standing_find(const struct cache_listing *listing, const struct cache_file *file,
                              json_object *memory)
{
    enum answer answer = find_answer(file, memory);
    struct standing standing = {
        .is_outdated = answer == ANSWER_GONE,
        .is_automatic = is_in_force(answer) ? answer == ANSWER_AUTOMATIC
                                            : text_equals(file->entry.rule, AUTO_RULE),
        .is_plain_reshape = is_plain_reshape(file, memory),
    };
    for (size_t i = 0; answer == ANSWER_UNKNOWN && i < listing->count; i++)
        standing.is_outdated |= replaces(&listing->files[i], file);
    return standing;
}
