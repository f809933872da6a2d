#include "preload/cli/commands.h"

#include "policy/base/chars.h"
#include "policy/base/clock.h"
#include "preload/cache/decision_log.h"
#include "preload/cache/store.h"
#include "preload/capture/request.h"
#include "preload/cli/flags.h"
#include "preload/cli/tune/open_capture.h"
#include "preload/common/demangle.h"
#include "preload/common/process.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Beyond `budget_ms`. The supervisor keeps deadlines of its own, and also reads the file. */
#define GRACE_MS (3 * REQUEST_GRACE_MS)

/* Takes out of this process's environment what would intercept trials or spoil their times. */
static void clean_environment(void)
{
    static const char *const names[] = {REQUEST_WITHHELD};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
    setenv("KTUNE_MODE", "off", 1);
}

/* When this returns the supervisor has ended. */
static int ask_supervisor(const struct opened_capture *opened, struct decision *decision,
                          struct error *error)
{
    struct request request = {
        .capture = &opened->capture,
        .policy = opened->policy->list,
        .base = opened->policy->base,
        .rule = opened->key.rule->fingerprint,
        .deterministic = options_get()->deterministic,
        .budget_ms = opened->key.rule->budget_ms,
        .driver_version = opened->gpu.driver_version,
        .neighbours = cache_neighbours(&opened->key),
        .snapshot_offset = opened->file.memory_offset,
        .message = {NULL, opened->file.image, {opened->file.descriptor}, 1},
    };
    struct child supervisor = {0};
    int cause = child_spawn(&supervisor, REQUEST_COMMAND);
    if (cause) {
        json_object_put(request.neighbours);
        return error_set(error, "cannot start the tuner: %s", strerror(cause));
    }
    double started = clock_now_ms();
    double deadline = started + request.budget_ms + GRACE_MS;
    struct message answer = MESSAGE_EMPTY;
    enum channel_result result = request_send(&supervisor.channel, &request, deadline);
    if (result == CHANNEL_OK)
        result = channel_receive(&supervisor.channel, &answer, deadline);
    json_object_put(request.neighbours);
    decision_read(decision, answer);
    decision->tuning_ms = clock_now_ms() - started;
    channel_finish(&supervisor.channel, clock_now_ms() + REQUEST_STOP_MS);
    child_stop(&supervisor, CLOCK_NEVER);
    if (result == CHANNEL_TIMEOUT)
        return error_set(error, "the tuner did not answer in time");
    return result == CHANNEL_OK ? 0 : error_set(error, "the tuner ended without an answer");
}

/* The first of each variant's that was wrong or refused. The log has warned of worse. */
static void print_losers(const struct decision *decision)
{
    struct text_list told = {0};
    for (size_t i = 0; i < decision->candidate_count; i++) {
        const struct candidate_result *result = &decision->candidates[i];
        const char *variant = text_or_empty(result->label.variant);
        if ((result->status != STATUS_MISMATCH && result->status != STATUS_LAUNCH_FAILED) ||
            text_list_has(&told, variant))
            continue;
        text_list_add(&told, strdup(variant));
        char *label = label_text(result->label);
        printf("  %s: %s: %s\n", label ? label : variant, status_name(result->status),
               text_or_empty(result->detail));
        free(label);
    }
    text_list_clear(&told);
}

/* An automatic rule takes any kernel, so its name does not say which. */
static void print_subject(const struct cache_key *key)
{
    char *kernel = key->rule->is_automatic ? demangle(key->symbol) : NULL;
    if (kernel)
        chars_clean(kernel);
    printf("%s%s%s [%s]: ", key->rule->name, kernel ? ": " : "", text_or_empty(kernel), key->key);
    free(kernel);
}

static void print_winner(const struct decision *decision, const char *remark)
{
    char *label = label_text(decision->winner);
    double us = decision->winner_us;
    printf("%s wins, %.1f us", label ? label : "?", us);
    if (us > 0 && us < decision->original_us)
        printf(" against %.1f us, %.2fx", decision->original_us, decision->original_us / us);
    printf("%s\n", remark);
    free(label);
    print_losers(decision);
    if (decision->uniform_inputs)
        puts("  every input held one value throughout, so the check proves little");
}

static int tell(const struct opened_capture *opened, const struct decision *decision,
                const char *remark, struct error *error)
{
    const struct cache_entry *captured = &opened->file.entry;
    bool is_elsewhere = !text_equals(captured->gpu, opened->key.gpu);
    if (decision->declined && !decision->quiet)
        return error_set(error, "%s%s", decision->declined,
                         is_elsewhere ? " (the capture is from another GPU or driver)" : "");
    print_subject(&opened->key);
    if (decision->declined)
        printf("the original stays: %s%s\n", decision->declined, remark);
    else
        print_winner(decision, remark);
    /* The application finds a decision only under the same circumstances. */
    if (is_elsewhere)
        printf("  this holds for %s; the capture is from %s\n", opened->key.gpu,
               text_or_empty(captured->gpu));
    if (captured->deterministic != options_get()->deterministic)
        printf("  this holds for KTUNE_DETERMINISTIC=%d; the application ran with %d\n",
               !captured->deterministic, captured->deterministic);
    return 0;
}

/* The live path would try a later launch, so the next capture is to be of one. */
static int ask_for_later(const struct opened_capture *opened, const char *reason,
                         struct error *error)
{
    struct cache_key key = opened->key;
    key.gpu = text_or_empty(opened->file.entry.gpu);
    int64_t launch = opened->file.entry.launch;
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

static int conclude(const struct opened_capture *opened, const struct decision *decision,
                    bool stored, struct error *error)
{
    if (decision->declined && decision->inconclusive)
        return ask_for_later(opened, decision->declined, error);
    char *kernel = demangle(opened->key.symbol);
    struct decision_subject subject = {opened->key.rule, text_or_empty(kernel), opened->key.key};
    if (decision->declined)
        decision_log_declined(subject, decision->declined, LOG_INFO);
    else
        decision_log_tuned(subject, decision);
    free(kernel);
    if (tell(opened, decision, "", error) < 0)
        return -1;
    if (stored)
        return 0;
    return error_set(error, "the result is not kept, since %s",
                     decision->lasting ? "the cache cannot be written or a source has just changed"
                                       : "a variant could not be built on this machine");
}

static int tune(struct opened_capture *opened, bool *stored, struct error *error)
{
    struct decision decision = {0};
    int result =
        opened_capture_prepare(opened, error) < 0 ? -1 : ask_supervisor(opened, &decision, error);
    if (result == 0) {
        *stored = cache_keep(&opened->key, &decision);
        result = conclude(opened, &decision, *stored, error);
    }
    if (result < 0 && !*stored)
        cache_note_decline(&opened->key, error_text(error));
    decision_clear(&decision);
    return result;
}

static int decide(struct opened_capture *opened, bool again, struct error *error)
{
    if (!opened->key.rule->variant_count) {
        print_subject(&opened->key);
        puts("the original stays: the rule has no variants");
        return 0;
    }
    struct cache_lock lock;
    double started = clock_now_ms();
    double deadline = started + opened->key.rule->budget_ms + REQUEST_GRACE_MS;
    cache_lock_open(&lock, &opened->key);
    while (!cache_lock_try(&lock) && clock_now_ms() < deadline)
        clock_back_off(started);
    struct decision cached = {0};
    bool decided = !again && cache_load(&opened->key, &cached) && !cached.inconclusive;
    int result = decided ? tell(opened, &cached, " (decided earlier)", error)
                         : tune(opened, &decided, error);
    cache_lock_close(&lock, decided);
    decision_clear(&cached);
    return result;
}

/* False unless the key ends up with a decision that leaves nothing to mend. With `again`, one that
 * is in the cache does not count. */
static bool tune_capture(const char *path, struct capture_policy *policy, bool again)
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

static const char help[] =
    "usage: ktune tune [OPTION...] [CAPTURE...]\n"
    "\n"
    "Tunes the launches that a run with KTUNE_MODE=capture has saved, and keeps the decisions\n"
    "for the application's next run. A CAPTURE is a file or a folder of them; the default is\n"
    "the cache's. The policy is KTUNE_POLICY, else ./ktune.yaml, else the application's.\n"
    "Exits with 0 if every capture led to a decision, 1 if not, and 2 for wrong usage.\n";

static double time_of(const char *path)
{
    struct stat status;
    return stat(path, &status) < 0
               ? 0
               : (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
}

/* A capture that was made for an edited rule then decides its key before an older one is tried. */
static int newest_first(const void *left, const void *right)
{
    const char *first = *(char *const *)left;
    const char *second = *(char *const *)right;
    double lead = time_of(first) - time_of(second);
    return lead != 0 ? (lead < 0) - (lead > 0) : strcmp(first, second);
}

/* False, with errno set, unless it is a folder that can be read. */
static bool add_folder(struct text_list *paths, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    size_t first = paths->count;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (text_ends_with(entry->d_name, cache_file_forms[CACHE_FILE_CAPTURE].ending))
            text_list_add(paths, text_path(folder, entry->d_name));
    closedir(listing);
    if (paths->count > first)
        qsort(paths->items + first, paths->count - first, sizeof *paths->items, newest_first);
    return true;
}

static int tune_all(const struct text_list *paths, bool again)
{
    struct capture_policy policy = {0};
    bool all_done = !paths->failed;
    clean_environment();
    for (size_t i = 0; i < paths->count; i++)
        all_done &= tune_capture(paths->items[i], &policy, again);
    capture_policy_clear(&policy);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("ktune tune: cannot write to standard output\n", stderr);
        return 1;
    }
    return !all_done;
}

static int tune_named(char **names, bool again)
{
    char *captures = cache_directory(NULL, CACHE_FILE_CAPTURE);
    if (!captures) {
        fputs("ktune tune: there is no cache to keep decisions in\n", stderr);
        return 1;
    }
    struct text_list paths = {0};
    bool is_unreadable = !*names && !add_folder(&paths, captures) && errno != ENOENT;
    if (is_unreadable)
        fprintf(stderr, "ktune tune: %s: %s\n", captures, strerror(errno));
    for (char **name = names; *name; name++)
        if (!add_folder(&paths, *name))
            text_list_add(&paths, strdup(*name));
    if (!paths.count && !is_unreadable)
        fprintf(stderr,
                "ktune tune: no captures in %s; run the application with KTUNE_MODE=capture\n",
                *names ? *names : captures);
    int status = paths.count ? tune_all(&paths, again) : 1;
    text_list_clear(&paths);
    free(captures);
    return status;
}

int command_tune(int argc, char **argv)
{
    const char *again = NULL;
    const struct flag flags[] = {
        {"force", 'f', NULL, "tune also the keys that are decided", &again},
        {0},
    };
    int status =
        flags_read_with_operands(&(struct usage){"ktune tune", help, flags}, argc, argv, SIZE_MAX);
    if (status == 2)
        fputs(help, stderr);
    if (status != FLAGS_GO_ON)
        return status;
    const struct text_list *problems = &options_get()->problems;
    for (size_t i = 0; i < problems->count; i++)
        fprintf(stderr, "ktune tune: %s\n", problems->items[i]);
    return problems->count ? 2 : tune_named(argv + 1, again);
}
