#include "preload/tuner/offline/outcome.h"

#include "preload/common/announce.h"
#include "preload/common/clock.h"
#include "preload/common/decision.h"
#include "preload/tuner/offline/hearing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For another process that is tuning the key, beyond `budget_ms`. */
#define LOCK_GRACE_MS 20000

static const char *status_of(json_object *candidate)
{
    return record_text_or(candidate, "status", "");
}

/* The first of each variant's that was wrong or refused. The log has warned of worse. */
static void print_losers(const struct rule *rule, json_object *candidates)
{
    struct text_list told = {0};
    for (size_t i = 0; i < record_length(candidates); i++) {
        json_object *candidate = json_object_array_get_idx(candidates, i);
        const char *variant = record_text_or(candidate, "variant", "");
        const char *status = status_of(candidate);
        if ((strcmp(status, "mismatch") != 0 && strcmp(status, "launch_failed") != 0) ||
            text_list_has(&told, variant))
            continue;
        text_list_add(&told, strdup(variant));
        char *label = decision_label(rule, candidate, "variant");
        printf("  %s: %s: %s\n", label ? label : variant, status,
               record_text_or(candidate, "detail", ""));
        free(label);
    }
    text_list_clear(&told);
}

static void print_winner(const struct replay *replay, json_object *decision, const char *remark)
{
    const struct cache_key *key = &replay->key;
    char *label = decision_label(key->rule, decision, "winner");
    double original_us = record_time(decision, "original_us");
    double winner_us = record_time(decision, "winner_us");
    printf("%s [%s]: %s wins, %.1f us", key->rule->name, key->key, label ? label : "?", winner_us);
    if (winner_us > 0 && winner_us < original_us)
        printf(" against %.1f us, %.2fx", original_us, original_us / winner_us);
    printf("%s\n", remark);
    free(label);
    print_losers(key->rule, record_get(decision, "candidates"));
    if (record_flag(decision, "uniform_inputs"))
        puts("  every input held one value throughout, so the check proves little");
}

static bool is_elsewhere(const struct replay *replay)
{
    return strcmp(record_text_or(replay->file.record, "gpu", ""), replay->key.gpu) != 0;
}

/* The application finds a decision only under the same circumstances. */
static void print_circumstances(const struct replay *replay)
{
    if (is_elsewhere(replay))
        printf("  this holds for %s; the capture is from %s\n", replay->key.gpu,
               record_text_or(replay->file.record, "gpu", ""));
    bool deterministic = options_get()->deterministic;
    if (record_flag(replay->file.record, "deterministic") != deterministic)
        printf("  this holds for KTUNE_DETERMINISTIC=%d; the application ran with %d\n",
               deterministic, !deterministic);
}

static int tell(const struct replay *replay, json_object *decision, const char *remark,
                struct error *error)
{
    const char *reason = record_text(decision, "declined");
    if (reason && !record_flag(decision, "quiet"))
        return error_set(error, "%s%s", reason,
                         is_elsewhere(replay) ? " (the capture is from another GPU or driver)"
                                              : "");
    if (reason)
        printf("%s [%s]: the original stays: %s%s\n", replay->key.rule->name, replay->key.key,
               reason, remark);
    else
        print_winner(replay, decision, remark);
    print_circumstances(replay);
    return 0;
}

/* The live path would try a later launch, so the next capture is to be of one. */
static int ask_for_later(const struct replay *replay, const char *reason, struct error *error)
{
    struct cache_key key = replay->key;
    key.gpu = record_text_or(replay->file.record, "gpu", "");
    int64_t launch = record_integer(replay->file.record, "launch");
    unsigned later = launch > 0 && launch <= INT32_MAX / 2 ? 2 * (unsigned)launch : 2;
    /* A capture from before an edit must not undo what a newer one has asked for. */
    unsigned wanted = cache_wanted_launch(&key);
    later = later > wanted ? later : wanted;
    if (!cache_want_launch(&key, later))
        return error_set(error, "%s; or capture a launch on other data", reason);
    return error_set(error,
                     "%s; or run the application with KTUNE_MODE=capture again, which will now "
                     "take launch %u of this key",
                     reason, later);
}

static int conclude(const struct replay *replay, const struct message *decision, bool stored,
                    struct error *error)
{
    json_object *record = decision->record;
    const char *reason = record_text(record, "declined");
    if (reason && record_flag(record, "inconclusive"))
        return ask_for_later(replay, reason, error);
    if (reason)
        announce_declined(replay->key.rule, replay->key.key, reason, LOG_INFO);
    else
        announce_tuned(replay->key.rule, replay->key.key, record);
    if (tell(replay, record, "", error) < 0)
        return -1;
    if (stored)
        return 0;
    return error_set(error, "the result is not kept, since %s",
                     record_flag(record, "lasting")
                         ? "the cache cannot be written or a source has just changed"
                         : "a variant could not be built on this machine");
}

static int tune(struct replay *replay, bool *stored, struct error *error)
{
    struct message decision = MESSAGE_EMPTY;
    int result = replay_prepare(replay, error) < 0 ? -1 : hearing_run(replay, &decision, error);
    if (result == 0) {
        *stored = cache_keep(&replay->key, &decision);
        result = conclude(replay, &decision, *stored, error);
    }
    if (result < 0 && !*stored)
        cache_note_decline(&replay->key, error_text(error));
    message_clear(&decision);
    return result;
}

static void take_lock(struct cache_lock *lock, const struct cache_key *key)
{
    double started = clock_now_ms();
    cache_lock_open(lock, key);
    while (!cache_lock_try(lock) && clock_now_ms() < started + key->rule->budget_ms + LOCK_GRACE_MS)
        clock_back_off(started);
}

static int decide(struct replay *replay, bool again, struct error *error)
{
    if (!replay->key.rule->variant_count) {
        printf("%s [%s]: the original stays: the rule has no variants\n", replay->key.rule->name,
               replay->key.key);
        return 0;
    }
    struct cache_lock lock;
    take_lock(&lock, &replay->key);
    struct message cached = MESSAGE_EMPTY;
    bool decided = !again && cache_load(&replay->key, &cached);
    int result = decided ? tell(replay, cached.record, " (decided earlier)", error)
                         : tune(replay, &decided, error);
    cache_lock_close(&lock, decided);
    message_clear(&cached);
    return result;
}

bool outcome_seek(const char *path, struct replay_policy *policy, bool again)
{
    struct replay replay;
    struct error error = {0};
    bool is_open = replay_open(&replay, path, policy, &error) == 0;
    bool done = is_open && decide(&replay, again, &error) == 0;
    fflush(stdout);
    if (!is_open)
        fprintf(stderr, "ktune tune: %s: %s\n", path, error_text(&error));
    else if (!done)
        fprintf(stderr, "ktune tune: %s: %s [%s]: %s\n", path, replay.key.rule->name,
                replay.key.key, error_text(&error));
    replay_close(&replay);
    error_clear(&error);
    return done;
}
