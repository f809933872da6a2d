#include "policy/lazy.h"

#include "policy/load/load.h"

#include <stdatomic.h>
#include <stdlib.h>

struct policy *lazy_policy_new(const char *list, const struct policy_places *places,
                               struct error *error)
{
    return (struct policy *)load_policies(list, places, true, error);
}

bool lazy_has_rules(const struct policy *policy)
{
    return policy->rule_count || ((const struct loaded_policy *)policy)->deferred_count;
}

bool lazy_has_automatic_rules(const struct policy *policy)
{
    const struct loaded_policy *loaded = (const struct loaded_policy *)policy;
    for (size_t i = 0; i < policy->rule_count; i++)
        if (policy->rules[i].is_automatic)
            return true;
    for (size_t i = 0; i < loaded->deferred_count; i++)
        if (loaded->deferred[i].origin->is_automatic)
            return true;
    return false;
}

/* Null when out of memory. */
static const struct loaded_policy *get_part(const struct loaded_policy *whole,
                                            struct deferred *deferred)
{
    struct loaded_policy *first = deferred->part;
    if (first)
        return first;
    struct error error = {0};
    struct loaded_policy *part = load_part(whole, deferred, &error);
    if (!part && error.message && (part = calloc(1, sizeof(*part))))
        part->error = error;
    else
        error_clear(&error);
    if (!part || atomic_compare_exchange_strong(&deferred->part, &first, part))
        return part;
    policy_free(&part->policy);
    return first;
}

/* Adds the rules of `own` from `next` on that come before the position. */
static int add_own(const struct policy *policy, const struct rule_list *own, size_t *next,
                   size_t position, struct rule_list *found)
{
    for (; *next < own->count && (size_t)(own->items[*next] - policy->rules) < position; ++*next)
        if (rule_list_add(found, own->items[*next]) < 0)
            return -1;
    return 0;
}

int lazy_find_rules(const struct policy *policy, enum lazy_field field,
                    const struct kernel_names *names, struct rule_list *found, struct error *error)
{
    const struct loaded_policy *loaded = (const struct loaded_policy *)policy;
    if (loaded->error.message)
        return error_set(error, "%s", loaded->error.message);
    struct rule_list own = {0};
    size_t next = 0;
    int result =
        match_find_rules(field == LAZY_MATCH ? policy->patterns : policy->lookalikes, names, &own);
    for (size_t i = 0; result == 0 && i < loaded->deferred_count; i++) {
        struct deferred *deferred = &loaded->deferred[i];
        if (!origin_is_for(deferred->origin, names))
            continue;
        const struct loaded_policy *part = get_part(loaded, deferred);
        result = part && add_own(policy, &own, &next, deferred->position, found) == 0
                     ? lazy_find_rules(&part->policy, field, names, found, error)
                     : -1;
    }
    if (result == 0)
        result = add_own(policy, &own, &next, policy->rule_count, found);
    free(own.items);
    return result;
}
