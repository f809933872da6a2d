#include "preload/library/core/state.h"

#include "preload/cache/build_inputs.h"
#include "preload/common/log.h"
#include "preload/library/core/stream_use.h"

#include <stdlib.h>

struct process_state process_state = {.slow_path_reasons = 1};

atomic_uintptr_t stream_use = STREAM_USE_NONE;

enum sources_state {
    SOURCES_UNREAD,
    SOURCES_KNOWN,
    SOURCES_UNKNOWABLE,
};

/* One for each rule. */
static struct sources {
    atomic_int state;
    _Atomic uint64_t hash;
} * rule_sources;

static _Atomic uint64_t spent_us;

bool state_set_policy(const struct policy *policy)
{
    rule_sources = calloc(policy->rule_count, sizeof *rule_sources);
    process_state.policy = rule_sources ? policy : NULL;
    return rule_sources != NULL;
}

bool state_sources(const struct rule *rule, uint64_t *hash)
{
    struct sources *sources = &rule_sources[rule - process_state.policy->rules];
    if (sources->state == SOURCES_UNREAD) {
        struct error error = {0};
        bool known = source_hash(rule, hash, &error) == 0;
        if (!known)
            log_line(log_warn_once(rule, "sources"), "%s: decisions are not cached, since %s",
                     rule->name, error_text(&error));
        error_clear(&error);
        sources->hash = *hash;
        sources->state = known ? SOURCES_KNOWN : SOURCES_UNKNOWABLE;
    }
    *hash = sources->hash;
    return sources->state == SOURCES_KNOWN;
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
