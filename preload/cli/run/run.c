#include "policy/base/clock.h"
#include "policy/lazy.h"
#include "preload/cache/usage.h"
#include "preload/cli/application.h"
#include "preload/cli/auto_policy.h"
#include "preload/cli/commands.h"
#include "preload/cli/flags.h"
#include "preload/cli/format.h"
#include "preload/cli/journal_reader.h"
#include "preload/cli/kernel_labels.h"
#include "preload/cli/preload_environment.h"
#include "preload/cli/run/summary.h"
#include "preload/common/options.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Starts as zeros, but for the journal's events. */
struct progress {
    FILE *events;
    json_object *tunings; /* The events that began those that are under way. */
    json_object *results; /* The events that the summary is made of. */
    bool saw_driver;
};

#define LONGEST_GAP_S 8

static bool is_event(json_object *event, const char *name)
{
    return strcmp(record_text_or(event, "event", ""), name) == 0;
}

static void keep(json_object **list, json_object *event)
{
    if (!*list)
        *list = json_object_new_array();
    record_append(*list, json_object_get(event));
}

static void end_tuning(struct progress *progress, int64_t process)
{
    for (size_t i = 0; i < record_length(progress->tunings); i++) {
        if (record_integer(json_object_array_get_idx(progress->tunings, i), "pid") == process) {
            json_object_array_del_idx(progress->tunings, i, 1);
            return;
        }
    }
}

static void read_events(struct progress *progress)
{
    for (json_object *event; (event = journal_read_record(progress->events));
         json_object_put(event)) {
        if (is_event(event, "driver")) {
            progress->saw_driver = true;
        } else if (is_event(event, "tuning")) {
            record_put_time(event, "began_ms", clock_now_ms());
            keep(&progress->tunings, event);
        } else if (is_event(event, "tuning_ended")) {
            end_tuning(progress, record_integer(event, "pid"));
        } else if (record_text(event, "rule") || is_event(event, USAGE_EVENT)) {
            keep(&progress->results, event);
        }
    }
}

static json_object *oldest_tuning(struct progress *progress)
{
    while (record_length(progress->tunings)) {
        json_object *tuning = json_object_array_get_idx(progress->tunings, 0);
        int64_t process = record_integer(tuning, "pid");
        if (kill((pid_t)process, 0) == 0 || errno != ESRCH)
            return tuning;
        end_tuning(progress, process);
    }
    return NULL;
}

/* A job in the background has no line of its own on the screen. */
static bool is_in_foreground(void)
{
    pid_t group = tcgetpgrp(STDERR_FILENO);
    return group < 0 || group == getpgrp();
}

/* Whole lines, at 1, 2, 4, 8 and every 8 seconds. The application shares the terminal, and a line
 * that was redrawn or erased would take its output along. */
static void progress_update(void *argument)
{
    struct progress *progress = argument;
    read_events(progress);
    json_object *tuning = oldest_tuning(progress);
    if (!tuning)
        return;
    int64_t seconds = (int64_t)((clock_now_ms() - record_time(tuning, "began_ms")) / 1e3);
    if (seconds < 1 || seconds < record_integer(tuning, "due_s") || !is_in_foreground())
        return;
    fprintf(stderr, "ktune: tuning %s, %" PRId64 " s so far\n",
            format_short(record_text_or(tuning, "rule", ""), KERNEL_LABEL_WIDTH).text, seconds);
    record_put_integer(tuning, "due_s",
                       seconds + (seconds < LONGEST_GAP_S ? seconds : LONGEST_GAP_S));
}

static bool may_tune(const struct options *options)
{
    return options->mode != MODE_OFF && options->mode != MODE_OBSERVE;
}

/* The policy is null where it does not load. */
static const char *why_nothing_under(const struct policy *policy, const struct progress *progress)
{
    if (policy && !lazy_has_rules(policy))
        return "the policy has no rule; `ktune init --force` writes one that has, or says why not";
    if (!progress->saw_driver)
        return "the program did not use the CUDA driver";
    if (policy && lazy_has_automatic_rules(policy))
        return "no kernel's time is known; the program made too few launches, or it was killed or "
               "called _exit";
    return "no rule came to a decision; `ktune profile` shows which rule takes each kernel";
}

static const char *why_nothing(const struct progress *progress)
{
    const struct options *options = options_get();
    const char *list = options->policy ? options->policy : getenv(OPTIONS_FALLBACK);
    if (!may_tune(options))
        return "this KTUNE_MODE does not tune";
    if (!list)
        return "there is no policy; `ktune init` writes one";
    struct error error = {0};
    struct policy *policy = lazy_policy_new(list, &options->places, &error);
    const char *reason = why_nothing_under(policy, progress);
    policy_free(policy);
    error_clear(&error);
    return reason;
}

/* Prints the summary, and releases all. */
static void progress_finish(struct progress *progress, const struct journal_reader *journal,
                            bool started)
{
    struct error error = {0};
    bool is_whole = journal_reader_check(journal, &error) == 0;
    read_events(progress);
    if (started && !summary_print(stderr, progress->results) && is_whole)
        fprintf(stderr, "ktune: nothing was tuned: %s\n", why_nothing(progress));
    if (!is_whole)
        fprintf(stderr, "ktune: the summary may lack decisions: %s\n", error_text(&error));
    error_clear(&error);
    json_object_put(progress->tunings);
    json_object_put(progress->results);
}

#define COMMAND "ktune run"

static const char help[] =
    "usage: " COMMAND " [OPTION...] [--] APP [ARGUMENT...]\n"
    "\n"
    "Runs APP with libktune.so preloaded, and ends as APP does. Without KTUNE_POLICY or a\n"
    "./ktune.yaml it uses the policy `" AUTO_POLICY
    "`, which finds the hot kernels and tunes them in the\n"
    "background, with the same results bit for bit. On a terminal it shows the progress of a "
    "tuning\n"
    "that APP waits for, and a summary at the end.\n";

/* KTUNE_POLICY would not do: a process that starts in another folder may have a policy there. */
static int set_fallback(struct error *error)
{
    const struct options *options = options_get();
    if (options->policy)
        return 0;
    char *list = auto_policy_find();
    if (!list && may_tune(options))
        fprintf(stderr,
                COMMAND ": the installation in %s lacks the policy `" AUTO_POLICY
                        "`, so the program runs untuned; install ktune again, or write a policy "
                        "with `ktune init`\n",
                options->home);
    int result = list && setenv(OPTIONS_FALLBACK, list, 1) < 0 ? error_no_memory(error) : 0;
    free(list);
    return result;
}

static int run_watched(char **words, struct journal_reader *journal)
{
    struct progress progress = {.events = journal->events};
    struct ending ending = application_run(COMMAND, words, progress_update, &progress);
    progress_finish(&progress, journal, ending.started);
    journal_reader_close(journal);
    return application_mirror(ending);
}

int command_run(int argc, char **argv)
{
    (void)argc;
    const char *quiet = NULL;
    const struct flag flags[] = {{"quiet", 'q', NULL, "show no progress and no summary", &quiet},
                                 {0}};
    int status;
    char **words = flags_read(&(struct usage){COMMAND, help, flags}, argv, "program", &status);
    if (!words)
        return status;
    struct error error = {0};
    if (preload_environment_set(&error) < 0 || set_fallback(&error) < 0) {
        fprintf(stderr, COMMAND ": %s\n", error_text(&error));
        error_clear(&error);
        return 1;
    }
    struct journal_reader journal = {0};
    if (!quiet && isatty(STDERR_FILENO) && journal_reader_open(&journal, &error) == 0)
        return run_watched(words, &journal);
    /* With nothing to show, no process need stand between the application and its parent. */
    journal_reader_close(&journal);
    error_clear(&error);
    return application_become(COMMAND, words);
}
