#include "preload/tuner/review/outdated.h"

#include "preload/common/cache.h"
#include "preload/common/hash.h"
#include "preload/common/options.h"
#include "preload/common/sources.h"

#include <stdlib.h>
#include <string.h>

enum standing {
    STANDING_UNKNOWN = 1,
    STANDING_IN_FORCE,
    STANDING_GONE,
};

/* Whether the cache would look for this rule's decisions in the item's folder. */
static bool owns_folder(const struct rule *rule, const struct item *item)
{
    struct cache_key key = {.rule = rule, .gpu = record_text_or(item->record, "gpu", "")};
    struct error error = {0};
    bool hashed = sources_hash(rule, &key.sources, &error) == 0;
    error_clear(&error);
    return hashed && cache_folder(&key, record_flag(item->record, "deterministic")) == item->folder;
}

static enum standing ask_policy(const char *list, const struct item *item)
{
    struct error error = {0};
    struct policy *policy = list ? policy_new(list, &options_get()->places, &error) : NULL;
    error_clear(&error);
    if (!policy)
        return STANDING_UNKNOWN;
    const char *name = record_text(item->record, "rule");
    bool found = false;
    for (size_t i = 0; !found && i < policy->rule_count; i++)
        found = strcmp(policy->rules[i].name, name) == 0 && owns_folder(&policy->rules[i], item);
    policy_free(policy);
    return found ? STANDING_IN_FORCE : STANDING_GONE;
}

static enum standing find_standing(const struct item *item, json_object *memory)
{
    const char *policy = record_text(item->record, "policy");
    char *topic = text_format(HASH_FORMAT "%s", item->folder, policy ? policy : "");
    enum standing standing = topic ? (enum standing)record_integer(memory, topic) : 0;
    if (!standing) {
        standing = ask_policy(policy, item);
        if (standing != STANDING_IN_FORCE &&
            ask_policy(options_get()->policy, item) == STANDING_IN_FORCE)
            standing = STANDING_IN_FORCE;
        if (topic)
            record_put_integer(memory, topic, standing);
    }
    free(topic);
    return standing;
}

static double modified_s(const struct item *item)
{
    return (double)item->status.st_mtim.tv_sec + (double)item->status.st_mtim.tv_nsec / 1e9;
}

/* Copying a cache changes the files' times, so those only break ties. */
static bool is_later(const struct item *item, const struct item *other)
{
    int64_t own = record_integer(item->record, "time_s");
    int64_t others = record_integer(other->record, "time_s");
    return own != others ? own > others : modified_s(item) > modified_s(other);
}

static bool replaces(const struct item *item, const struct item *other)
{
    static const char *const names[] = {"symbol", "rule", "policy", "gpu", "deterministic"};
    if (!item_is_outcome(item) || !item->record || item->folder == other->folder)
        return false;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!json_object_equal(record_get(item->record, names[i]),
                               record_get(other->record, names[i])))
            return false;
    return is_later(item, other);
}

bool outdated_item(const struct inventory *inventory, const struct item *item, json_object *memory)
{
    enum standing standing = find_standing(item, memory);
    for (size_t i = 0; standing == STANDING_UNKNOWN && i < inventory->count; i++)
        if (replaces(&inventory->items[i], item))
            return true;
    return standing == STANDING_GONE;
}
