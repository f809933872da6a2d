#include "preload/cli/report/outdated.h"

#include "policy/base/hash.h"
#include "preload/cache/source_hash.h"
#include "preload/cache/store.h"
#include "preload/common/options.h"

#include <stdlib.h>
#include <string.h>

enum standing {
    STANDING_UNKNOWN = 1,
    STANDING_IN_FORCE,
    STANDING_GONE,
};

/* Whether the cache would look for this rule's decisions in the item's folder. */
static bool owns_folder(const struct rule *rule, const struct cache_file *file)
{
    struct cache_key key = {.rule = rule, .gpu = record_text_or(file->record, "gpu", "")};
    struct error error = {0};
    bool hashed = source_hash(rule, &key.sources, &error) == 0;
    error_clear(&error);
    return hashed && cache_folder(&key, record_flag(file->record, "deterministic")) == file->folder;
}

static enum standing ask_policy(const char *list, const struct cache_file *file)
{
    struct error error = {0};
    struct policy *policy = list ? policy_new(list, &options_get()->places, &error) : NULL;
    error_clear(&error);
    if (!policy)
        return STANDING_UNKNOWN;
    const char *name = record_text(file->record, "rule");
    bool found = false;
    for (size_t i = 0; !found && i < policy->rule_count; i++)
        found = strcmp(policy->rules[i].name, name) == 0 && owns_folder(&policy->rules[i], file);
    policy_free(policy);
    return found ? STANDING_IN_FORCE : STANDING_GONE;
}

static enum standing find_standing(const struct cache_file *file, json_object *memory)
{
    const char *policy = record_text(file->record, "policy");
    char *topic = text_format(HASH_FORMAT "%s", file->folder, policy ? policy : "");
    enum standing standing = topic ? (enum standing)record_integer(memory, topic) : 0;
    if (!standing) {
        standing = ask_policy(policy, file);
        if (standing != STANDING_IN_FORCE &&
            ask_policy(options_get()->policy, file) == STANDING_IN_FORCE)
            standing = STANDING_IN_FORCE;
        if (topic)
            record_put_integer(memory, topic, standing);
    }
    free(topic);
    return standing;
}

static double modified_s(const struct cache_file *file)
{
    return (double)file->status.st_mtim.tv_sec + (double)file->status.st_mtim.tv_nsec / 1e9;
}

/* Copying a cache changes the files' times, so those only break ties. */
static bool is_later(const struct cache_file *file, const struct cache_file *other)
{
    int64_t own = record_integer(file->record, "time_s");
    int64_t others = record_integer(other->record, "time_s");
    return own != others ? own > others : modified_s(file) > modified_s(other);
}

static bool replaces(const struct cache_file *file, const struct cache_file *other)
{
    static const char *const names[] = {"symbol", "rule", "policy", "gpu", "deterministic"};
    if (!cache_file_is_decision_or_note(file) || !file->record || file->folder == other->folder)
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!json_object_equal(record_get(file->record, names[i]),
                               record_get(other->record, names[i])))
            return false;
    return is_later(file, other);
}

bool is_outdated(const struct cache_listing *listing, const struct cache_file *file,
                 json_object *memory)
{
    enum standing standing = find_standing(file, memory);
    for (size_t i = 0; standing == STANDING_UNKNOWN && i < listing->count; i++)
        if (replaces(&listing->files[i], file))
            return true;
    return standing == STANDING_GONE;
}
