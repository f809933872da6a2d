#include "preload/cli/tune/tune_capture.h"

#include "policy/base/clock.h"
#include "preload/cache/decision.h"
#include "preload/cache/decision_log.h"
#include "preload/capture/request.h"
#include "preload/common/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Beyond `budget_ms`. The supervisor keeps deadlines of its own, well within this. */
#define GRACE_MS 60000

void tune_clean_environment(void)
{
    static const char *const names[] = {REQUEST_WITHHELD};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
    setenv("KTUNE_MODE", "off", 1);
}

static json_object *describe(const struct opened_capture *opened)
{
    const struct rule *rule = opened->key.rule;
    json_object *record = json_object_new_object();
    record_put_integer(record, "snapshot_offset", (int64_t)opened->file.memory_offset);
    record_put_integer(record, "driver_version", opened->gpu.driver_version);
    record_put(record, "capture", capture_to_record(&opened->capture));
    record_put_time(record, "budget_ms", rule->budget_ms);
    record_put_hash(record, "rule", rule->fingerprint);
    record_put_text(record, "policy", opened->policy->list);
    record_put_text(record, "base", opened->policy->base);
    record_put_flag(record, "deterministic", options_get()->deterministic);
    return record;
}

static enum channel_result ask(const struct channel *channel, const struct opened_capture *opened,
                               struct message *decision)
{
    double started = clock_now_ms();
    double deadline = started + opened->key.rule->budget_ms + GRACE_MS;
    struct message request = {describe(opened), opened->file.image, {opened->file.descriptor}, 1};
    enum channel_result result = channel_send(channel, &request, deadline);
    json_object_put(request.record);
    if (result == CHANNEL_OK)
        result = channel_receive(channel, decision, deadline);
    record_put_time(decision->record, "tuning_ms", clock_now_ms() - started);
    return result;
}

int ask_supervisor(const struct opened_capture *opened, struct message *decision,
                   struct error *error)
{
    struct process_plan plan;
    pid_t supervisor = 0;
    int cause = process_plan(&plan, "/proc/self/exe", REQUEST_COMMAND, environ, false);
    cause = cause ? cause : process_start(&plan, &supervisor);
    const struct channel channel = {.socket = process_finish(&plan, !cause)};
    if (cause)
        return error_set(error, "cannot start the tuner: %s", strerror(cause));
    enum channel_result result = ask(&channel, opened, decision);
    if (result == CHANNEL_TIMEOUT)
        kill(supervisor, SIGKILL);
    close(channel.socket);
    TEMP_FAILURE_RETRY(waitpid(supervisor, NULL, 0));
    if (result == CHANNEL_OK)
        return 0;
    return error_set(error, "the tuner %s",
                     result == CHANNEL_TIMEOUT ? "did not answer in time"
                                               : "ended without an answer");
}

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

static void print_winner(const struct opened_capture *opened, json_object *decision,
                         const char *remark)
{
    const struct cache_key *key = &opened->key;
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

static bool is_elsewhere(const struct opened_capture *opened)
{
    return strcmp(record_text_or(opened->file.record, "gpu", ""), opened->key.gpu) != 0;
}

/* The application finds a decision only under the same circumstances. */
static void print_circumstances(const struct opened_capture *opened)
{
    if (is_elsewhere(opened))
        printf("  this holds for %s; the capture is from %s\n", opened->key.gpu,
               record_text_or(opened->file.record, "gpu", ""));
    bool deterministic = options_get()->deterministic;
    if (record_flag(opened->file.record, "deterministic") != deterministic)
        printf("  this holds for KTUNE_DETERMINISTIC=%d; the application ran with %d\n",
               deterministic, !deterministic);
}

static int tell(const struct opened_capture *opened, json_object *decision, const char *remark,
                struct error *error)
{
    const char *reason = record_text(decision, "declined");
    if (reason && !record_flag(decision, "quiet"))
        return error_set(error, "%s%s", reason,
                         is_elsewhere(opened) ? " (the capture is from another GPU or driver)"
                                              : "");
    if (reason)
        printf("%s [%s]: the original stays: %s%s\n", opened->key.rule->name, opened->key.key,
               reason, remark);
    else
        print_winner(opened, decision, remark);
    print_circumstances(opened);
    return 0;
}

/* The live path would try a later launch, so the next capture is to be of one. */
static int ask_for_later(const struct opened_capture *opened, const char *reason,
                         struct error *error)
{
    struct cache_key key = opened->key;
    key.gpu = record_text_or(opened->file.record, "gpu", "");
    int64_t launch = record_integer(opened->file.record, "launch");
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

static int conclude(const struct opened_capture *opened, const struct message *decision,
                    bool stored, struct error *error)
{
    json_object *record = decision->record;
    const char *reason = record_text(record, "declined");
    if (reason && record_flag(record, "inconclusive"))
        return ask_for_later(opened, reason, error);
    if (reason)
        decision_log_declined(opened->key.rule, opened->key.key, reason, LOG_INFO);
    else
        decision_log_tuned(opened->key.rule, opened->key.key, record);
    if (tell(opened, record, "", error) < 0)
        return -1;
    if (stored)
        return 0;
    return error_set(error, "the result is not kept, since %s",
                     record_flag(record, "lasting")
                         ? "the cache cannot be written or a source has just changed"
                         : "a variant could not be built on this machine");
}

static int tune(struct opened_capture *opened, bool *stored, struct error *error)
{
    struct message decision = MESSAGE_EMPTY;
    int result =
        opened_capture_prepare(opened, error) < 0 ? -1 : ask_supervisor(opened, &decision, error);
    if (result == 0) {
        *stored = cache_keep(&opened->key, &decision);
        result = conclude(opened, &decision, *stored, error);
    }
    if (result < 0 && !*stored)
        cache_note_decline(&opened->key, error_text(error));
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

static int decide(struct opened_capture *opened, bool again, struct error *error)
{
    if (!opened->key.rule->variant_count) {
        printf("%s [%s]: the original stays: the rule has no variants\n", opened->key.rule->name,
               opened->key.key);
        return 0;
    }
    struct cache_lock lock;
    take_lock(&lock, &opened->key);
    struct message cached = MESSAGE_EMPTY;
    bool decided = !again && cache_load(&opened->key, &cached);
    int result = decided ? tell(opened, cached.record, " (decided earlier)", error)
                         : tune(opened, &decided, error);
    cache_lock_close(&lock, decided);
    message_clear(&cached);
    return result;
}

bool tune_capture(const char *path, struct capture_policy *policy, bool again)
{
    struct opened_capture opened;
    struct error error = {0};
    bool is_open = open_capture(&opened, path, policy, &error) == 0;
    bool done = is_open && decide(&opened, again, &error) == 0;
    fflush(stdout);
    if (!is_open)
        fprintf(stderr, "ktune tune: %s: %s\n", path, error_text(&error));
    else if (!done)
        fprintf(stderr, "ktune tune: %s: %s [%s]: %s\n", path, opened.key.rule->name,
                opened.key.key, error_text(&error));
    opened_capture_close(&opened);
    error_clear(&error);
    return done;
}
