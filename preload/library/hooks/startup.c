#include "preload/library/hooks/startup.h"

#include "policy/lazy.h"
#include "preload/common/log.h"
#include "preload/library/core/call.h"
#include "preload/library/core/close_on_fork.h"
#include "preload/library/core/object_lock.h"
#include "preload/library/core/real_driver.h"
#include "preload/library/core/state.h"
#include "preload/library/events/journal_writer.h"
#include "preload/library/events/trace_queue.h"
#include "preload/library/objects/unused_rules.h"
#include "preload/library/tuning/idle_tuners.h"

#include <errno.h>
#include <pthread.h>

/* Up to this version, every call that begins a graph capture has a hook. */
#define LAST_KNOWN_DRIVER 13000

/* Before the application can change its directory or its environment. */
__attribute__((constructor)) static void read_options(void)
{
    int saved_errno = errno;
    if (options_get()->profile)
        journal_event("loaded", NULL, NULL);
    errno = saved_errno;
}

static void load_policy(const struct options *options)
{
    struct error error = {0};
    struct policy *policy = lazy_policy_new(options->policy, &options->places, &error);
    if (!policy)
        log_line(LOG_ERROR, "%s\nthe policy is rejected; running untuned", error_text(&error));
    error_clear(&error);
    if (!policy || !lazy_has_rules(policy)) {
        policy_free(policy);
        return;
    }
    process_state.policy = policy;
    if (process_state.profiling)
        return;
    unused_rules_start(policy);
    process_state.is_automatic = lazy_has_automatic_rules(policy);
    for (size_t i = 0; i < policy->rule_count; i++)
        process_state.loads_early |= policy->rules[i].load_early;
}

static void configure(const struct options *options)
{
    for (size_t i = 0; i < options->problems.count; i++)
        log_line(LOG_WARN, "%s", options->problems.items[i]);
    bool reporting = options->trace || log_enabled(LOG_DEBUG);
    bool tuning = options->policy && options->mode != MODE_OBSERVE;
    bool profiling = options->profile && options->journal;
    journal_event("driver", NULL, driver.missing);
    if (driver.missing && (reporting || tuning || profiling)) {
        log_line(LOG_WARN,
                 "this driver lacks %s, so launches pass through untouched; "
                 "ktune needs a driver for CUDA 12.4 or later",
                 driver.missing);
        return;
    }
    int version;
    if ((tuning || reporting || profiling) &&
        (driver.get_version(&version) != CUDA_SUCCESS || version > LAST_KNOWN_DRIVER))
        call_possible_captures++;
    process_state.profiling = profiling;
    if (tuning || (profiling && options->policy))
        load_policy(options);
    process_state.reporting = reporting;
    process_state.tracking = reporting || profiling || process_state.policy;
    if (process_state.tracking)
        object_lock_start();
    if (options->trace)
        trace_queue_start();
    if (process_state.policy || options->trace)
        close_on_fork_start();
    if (process_state.policy)
        idle_tuners_start();
}

static void start(void)
{
    int saved_errno = errno;
    if (options_get()->mode != MODE_OFF)
        configure(options_get());
    if (!process_state.reporting && !process_state.profiling)
        process_state.slow_path_reasons--;
    errno = saved_errno;
}

bool startup_ensure(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!real_driver_ready())
        return false;
    pthread_once(&once, start);
    return process_state.tracking;
}
