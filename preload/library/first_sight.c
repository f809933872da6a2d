#include "preload/library/first_sight.h"

#include "preload/common/cache.h"
#include "preload/common/clock.h"
#include "preload/library/activity.h"
#include "preload/library/capturing.h"
#include "preload/library/report.h"
#include "preload/library/runtime.h"
#include "preload/library/tuning.h"
#include "preload/library/unforked.h"
#include "preload/library/winner.h"

/* Launches 1, 2, 4 and 8 of a key may be tried. */
#define MAX_ATTEMPTS 4

struct inquiry {
    struct sighting *sighting;
    struct cache_key key;
    bool cacheable;
    bool settled;
};

/* Reasons that differ only in their details share one warning. */
static enum log_level decline_level(const struct rule *rule, const char *reason)
{
    char *topic = strndup(reason, strcspn(reason, ":(0123456789"));
    enum log_level level = topic ? log_warn_once(rule, topic) : LOG_WARN;
    free(topic);
    return level;
}

static void decline(struct inquiry *inquiry, const char *reason, bool quiet)
{
    const struct rule *rule = inquiry->key.rule;
    report_declined(rule, inquiry->key.key, reason, quiet ? LOG_INFO : decline_level(rule, reason));
    inquiry->settled = true;
}

static void note(const struct inquiry *inquiry, const char *reason)
{
    if (inquiry->cacheable && reason)
        cache_note_decline(&inquiry->key, reason);
}

static void try_later(struct inquiry *inquiry, const char *reason)
{
    struct entry *entry = inquiry->sighting->entry;
    entry->launches_to_skip = (1u << entry->attempts) - 1;
    if (++entry->attempts == MAX_ATTEMPTS)
        decline(inquiry, reason, false);
    else
        log_line(LOG_DEBUG, "%s [%s]: a later launch will be tried: %s", inquiry->key.rule->name,
                 inquiry->key.key, reason);
}

static void adopt(struct inquiry *inquiry, const struct message *decision, bool from_cache)
{
    const struct sighting *sighting = inquiry->sighting;
    const char *reason = record_text(decision->record, "declined");
    if (reason) {
        decline(inquiry, reason, record_flag(decision->record, "quiet"));
        return;
    }
    if (!from_cache)
        report_tuned(sighting->rule, inquiry->key.key, decision->record);
    struct error error = {0};
    if (winner_new(sighting->site, sighting->rule, decision, &sighting->entry->winner, &error) < 0)
        decline(inquiry, error_text(&error), false);
    else if (from_cache)
        report_cached(sighting->rule, inquiry->key.key, decision->record);
    error_clear(&error);
    inquiry->settled = true;
}

/* Where a kernel on another stream may be waiting for this launch, the launch goes ahead of the
 * loading, as it did in the cold run. */
static void launch_ahead(struct sighting *sighting, const struct message *decision)
{
    if (!sighting->launched && !sighting->rule->load_early &&
        activity_is_elsewhere(sighting->call) && !call_is_captured(sighting->call) &&
        winner_needs_loading(sighting->site, decision))
        sighting_launch(sighting);
}

static bool adopt_cached(struct inquiry *inquiry)
{
    struct message decision;
    if (!inquiry->cacheable || !cache_load(&inquiry->key, &decision))
        return false;
    launch_ahead(inquiry->sighting, &decision);
    adopt(inquiry, &decision, true);
    message_clear(&decision);
    return true;
}

/* The launch goes first, since the process that is tuning may be waiting for its result. */
static void await_other_process(struct inquiry *inquiry, struct cache_lock *lock)
{
    if (!sighting_launch(inquiry->sighting))
        return;
    double started = clock_now_ms();
    double deadline = started + tuning_patience_ms(inquiry->key.rule);
    bool has_lock;
    while (!(has_lock = cache_lock_try(lock)) && clock_now_ms() < deadline)
        clock_back_off(started);
    runtime_spend(clock_now_ms() - started);
    unforked_lock_close(lock, false);
    if (!adopt_cached(inquiry) && !has_lock) {
        const char *reason = "another process that is tuning this key has not finished";
        note(inquiry, reason);
        try_later(inquiry, reason);
    }
}

static void tune(struct inquiry *inquiry, struct cache_lock *lock)
{
    struct message decision = MESSAGE_EMPTY;
    tuning_run(inquiry->sighting, &decision);
    json_object *record = decision.record;
    bool stored = inquiry->cacheable && cache_keep(&inquiry->key, &decision);
    if (!stored)
        note(inquiry, record_text(record, "declined"));
    unforked_lock_close(lock, stored);
    if (record_flag(record, "inconclusive"))
        try_later(inquiry, record_text_or(record, "declined", ""));
    else if (record)
        adopt(inquiry, &decision, false);
    message_clear(&decision);
}

static void tune_or_await(struct inquiry *inquiry)
{
    struct cache_lock lock = {.descriptor = -1};
    if (inquiry->cacheable)
        unforked_lock_open(&lock, &inquiry->key);
    bool has_lock = cache_lock_try(&lock);
    bool decided = has_lock && adopt_cached(inquiry);
    if (!has_lock)
        await_other_process(inquiry, &lock);
    else if (!decided)
        tune(inquiry, &lock);
    unforked_lock_close(&lock, decided);
}

static void capture(struct inquiry *inquiry)
{
    struct error error = {0};
    enum capturing_outcome outcome = capturing_run(inquiry->sighting, &inquiry->key, &error);
    if (outcome == CAPTURING_FAILED) {
        note(inquiry, error_text(&error));
        decline(inquiry, error_text(&error), false);
    }
    inquiry->settled = outcome != CAPTURING_LATER;
    error_clear(&error);
}

static void inquire(struct inquiry *inquiry)
{
    struct entry *entry = inquiry->sighting->entry;
    struct context *context = inquiry->sighting->site->context;
    if (!entry->missed_cache && adopt_cached(inquiry))
        return;
    entry->missed_cache = true;
    if (options_get()->mode == MODE_APPLY) {
        report_declined(inquiry->key.rule, inquiry->key.key,
                        "the cache has no decision, and KTUNE_MODE=apply does not tune",
                        log_warn_once(NULL, "apply"));
        inquiry->settled = true;
    } else if (!call_is_captured(inquiry->sighting->call) &&
               !atomic_exchange(&context->tuning, true)) {
        if (options_get()->mode == MODE_CAPTURE)
            capture(inquiry);
        else
            tune_or_await(inquiry);
        context->tuning = false;
    }
}

static bool decide(struct sighting *sighting)
{
    char *text = key_text(sighting->rule, sighting->entry->words);
    struct inquiry inquiry = {.sighting = sighting};
    inquiry.cacheable = ledger_cache_key(sighting->site, sighting->rule, text, &inquiry.key);
    if (text)
        inquire(&inquiry);
    free(text);
    return inquiry.settled;
}

/* The graph keeps the original, whatever wins later. */
static void note_graph(const struct sighting *sighting)
{
    struct entry *entry = sighting->entry;
    CUstreamCaptureStatus status;
    if (entry->noted_graph || !sighting->rule->graphs || options_get()->mode == MODE_APPLY ||
        driver.stream_is_capturing(sighting->call->launch.stream, &status) != CUDA_SUCCESS ||
        status != CU_STREAM_CAPTURE_STATUS_ACTIVE || atomic_exchange(&entry->noted_graph, true))
        return;
    char *text = key_text(sighting->rule, entry->words);
    struct cache_key key;
    if (ledger_cache_key(sighting->site, sighting->rule, text, &key))
        cache_note_graph(&key);
    free(text);
}

void first_sight(struct sighting *sighting)
{
    struct entry *entry = sighting->entry;
    CUcontext context = sighting->site->context->handle;
    int open = ENTRY_OPEN;
    struct visit visit;
    /* A function on another context's stream is the application's mistake. */
    if (context_of_stream(sighting->call->launch.stream) != context ||
        !context_visit(&visit, context))
        return;
    entry->ledger->site = sighting->site;
    if (atomic_compare_exchange_strong(&entry->state, &open, ENTRY_BUSY)) {
        bool skipped = entry->launches_to_skip > 0;
        entry->launches_to_skip -= skipped;
        entry->state = !skipped && decide(sighting) ? ENTRY_SETTLED : ENTRY_OPEN;
    }
    if (entry->state != ENTRY_SETTLED)
        note_graph(sighting);
    context_leave(&visit);
}
