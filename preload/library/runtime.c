#include "preload/library/runtime.h"

#include "preload/common/log.h"
#include "preload/common/sources.h"
#include "preload/library/backlog.h"
#include "preload/library/hooks.h"
#include "preload/library/journal.h"
#include "preload/library/registry.h"
#include "preload/library/standby.h"
#include "preload/library/unforked.h"
#include "preload/library/unmatched.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

struct runtime runtime = {.attention = 1};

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

/* Before the application can change its directory or its environment. */
__attribute__((constructor)) static void read_options(void)
{
    int saved_errno = errno;
    if (options_get()->profile)
        journal_event("loaded", NULL, NULL, NULL);
    errno = saved_errno;
}

static void load_policy(const struct options *options)
{
    struct error error = {0};
    struct policy *policy = policy_new(options->policy, &options->places, &error);
    if (policy && policy->rule_count)
        rule_sources = calloc(policy->rule_count, sizeof *rule_sources);
    if (!policy || (policy->rule_count && !rule_sources))
        log_line(LOG_ERROR, "%s\nthe policy is rejected; running untuned", error_text(&error));
    error_clear(&error);
    if (!policy)
        return;
    if (!rule_sources) {
        policy_free(policy);
        return;
    }
    runtime.policy = policy;
    if (!runtime.profiling)
        unmatched_start(policy);
    for (size_t i = 0; i < policy->rule_count; i++)
        runtime.loads_early |= policy->rules[i].load_early && !runtime.profiling;
}

static void configure(const struct options *options)
{
    for (size_t i = 0; i < options->problems.count; i++)
        log_line(LOG_WARN, "%s", options->problems.items[i]);
    bool reporting = options->trace || log_enabled(LOG_DEBUG);
    bool tuning = options->policy && options->mode != MODE_OBSERVE;
    bool profiling = options->profile && options->journal;
    journal_event("driver", NULL, driver.missing, NULL);
    if (driver.missing && (reporting || tuning || profiling)) {
        log_line(LOG_WARN,
                 "this driver lacks %s, so launches pass through untouched; "
                 "ktune needs a driver for CUDA 12.4 or later",
                 driver.missing);
        return;
    }
    runtime.profiling = profiling;
    if (tuning || (profiling && options->policy))
        load_policy(options);
    runtime.reporting = reporting;
    runtime.tracking = reporting || profiling || runtime.policy;
    if (runtime.tracking)
        registry_start();
    if (options->trace)
        backlog_start();
    if (runtime.policy) {
        unforked_start();
        standby_start();
    }
}

static void start(void)
{
    int saved_errno = errno;
    if (options_get()->mode != MODE_OFF)
        configure(options_get());
    if (!runtime.reporting && !runtime.profiling)
        runtime.attention--;
    errno = saved_errno;
}

bool runtime_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!hooks_ready())
        return false;
    pthread_once(&once, start);
    return runtime.tracking;
}

bool runtime_sources(const struct rule *rule, uint64_t *hash)
{
    struct sources *sources = &rule_sources[rule - runtime.policy->rules];
    if (sources->state == SOURCES_UNREAD) {
        struct error error = {0};
        bool known = sources_hash(rule, hash, &error) == 0;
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

double runtime_budget_ms(void)
{
    return options_get()->budget_s * 1e3 - (double)spent_us / 1e3;
}

void runtime_spend(double ms)
{
    spent_us += (uint64_t)(ms * 1e3);
}
