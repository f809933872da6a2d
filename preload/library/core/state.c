#include "preload/library/core/state.h"

#include "policy/base/hash_table.h"
#include "preload/cache/build_inputs.h"
#include "preload/common/log.h"
#include "preload/library/core/object_lock.h"
#include "preload/library/core/stream_use.h"

#include <stdlib.h>

struct process_state process_state = {.slow_path_reasons = 1};

atomic_uintptr_t stream_use = STREAM_USE_NONE;

/* One for each rule that has been asked about, under the object lock. None ever changes. */
static struct sources {
    const struct rule *rule;
    bool is_known;
    uint64_t hash;
    UT_hash_handle hh;
} * rule_sources;

static _Atomic uint64_t spent_us;

/* Gives the rule's entry. If it has none, `fresh` becomes that, unless it is null. */
static struct sources *find_sources(const struct rule *rule, struct sources *fresh)
{
    struct sources *found;
    object_lock();
    HASH_FIND_PTR(rule_sources, &rule, found);
    if (!found && fresh) {
        HASH_ADD_PTR(rule_sources, rule, fresh);
        found = fresh->hh.tbl ? fresh : NULL;
    }
    object_unlock();
    return found;
}

/* Null when out of memory. */
static const struct sources *read_sources(const struct rule *rule)
{
    struct sources *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return NULL;
    struct error error = {0};
    fresh->rule = rule;
    fresh->is_known = source_hash(rule, &fresh->hash, &error) == 0;
    if (!fresh->is_known)
        log_line(log_warn_once(rule, "sources"), "%s: decisions are not cached, since %s",
                 rule->name, error_text(&error));
    error_clear(&error);
    const struct sources *sources = find_sources(rule, fresh);
    if (sources != fresh)
        free(fresh);
    return sources;
}

bool state_sources(const struct rule *rule, uint64_t *hash)
{
    const struct sources *sources = find_sources(rule, NULL);
    if (!sources)
        sources = read_sources(rule);
    *hash = sources ? sources->hash : 0;
    return sources && sources->is_known;
}

double state_waited_ms(void)
{
    return (double)spent_us / 1e3;
}

double state_budget_ms(void)
{
    return options_get()->budget_s * 1e3 - state_waited_ms();
}

void state_spend(double ms)
{
    spent_us += (uint64_t)(ms * 1e3);
}
