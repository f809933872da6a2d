#include "preload/tuner/commands/commands.h"
#include "preload/tuner/launcher/application.h"
#include "preload/tuner/launcher/environment.h"
#include "preload/tuner/launcher/flags.h"
#include "preload/tuner/launcher/notebook.h"
#include "preload/tuner/launcher/progress.h"

#include <unistd.h>

#define COMMAND "ktune run"

static const char help[] =
    "usage: " COMMAND " [OPTION...] [--] APP [ARGUMENT...]\n"
    "\n"
    "Runs APP with libktune.so preloaded, and ends as APP does. On a terminal it shows the\n"
    "progress of a long tuning, and a summary at the end.\n";

static int run_watched(char **words, struct notebook *notebook)
{
    struct progress progress = {.events = notebook->events};
    struct ending ending = application_run(COMMAND, words, progress_update, &progress);
    progress_finish(&progress, ending.started);
    notebook_close(notebook);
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
    if (environment_prepare(&error) < 0) {
        fprintf(stderr, COMMAND ": %s\n", error_text(&error));
        error_clear(&error);
        return 1;
    }
    struct notebook notebook = {0};
    if (!quiet && isatty(STDERR_FILENO) && notebook_open(&notebook, &error) == 0)
        return run_watched(words, &notebook);
    /* With nothing to show, no process need stand between the application and its parent. */
    notebook_close(&notebook);
    error_clear(&error);
    return application_become(COMMAND, words);
}
