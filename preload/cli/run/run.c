#include "preload/cli/application.h"
#include "preload/cli/commands.h"
#include "preload/cli/flags.h"
#include "preload/cli/journal_reader.h"
#include "preload/cli/preload_environment.h"
#include "preload/cli/run/progress.h"

#include <unistd.h>

#define COMMAND "ktune run"

static const char help[] =
    "usage: " COMMAND " [OPTION...] [--] APP [ARGUMENT...]\n"
    "\n"
    "Runs APP with libktune.so preloaded, and ends as APP does. On a terminal it shows the\n"
    "progress of a long tuning, and a summary at the end.\n";

static int run_watched(char **words, struct journal_reader *journal)
{
    struct progress progress = {.events = journal->events};
    struct ending ending = application_run(COMMAND, words, progress_update, &progress);
    progress_finish(&progress, ending.started);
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
    if (preload_environment_set(&error) < 0) {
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
