#include "policy/base/suggest.h"
#include "preload/capture/request.h"
#include "preload/cli/commands.h"
#include "preload/cli/flags.h"
#include "preload/cli/text_streams.h"
#include "preload/common/options.h"
#include "preload/common/process.h"
#include "preload/common/trace_ring.h"
#include "preload/tuner/protocol.h"
#include "preload/tuner/supervisor/supervisor.h"
#include "preload/tuner/worker/worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *help;
    int (*serve)(void); /* In place of those two, for a process that only ktune starts. */
} commands[] = {
    {"run", command_run, "run an application, and tune its kernels", NULL},
    {"profile", command_profile, "show GPU time by kernel, and the rule that takes each", NULL},
    {"init", command_init, "profile, then write a policy for the hottest kernels", NULL},
    {"check", command_check, "check policies, and list their rules and candidates", NULL},
    {"tune", command_tune, "tune captures, without the application", NULL},
    {"report", command_report, "show hot kernels, winners, and why the others lost", NULL},
    {"clear", command_clear, "forget decisions", NULL},
    {"doctor", command_doctor, "show what works on this machine, and what to do", NULL},
    {REQUEST_COMMAND, .serve = supervisor_main},
    {PROTOCOL_COMMAND, .serve = worker_main},
    {TRACE_WRITER_COMMAND, .serve = command_trace_writer},
};

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    return NULL;
}

static char *describe_usage(void)
{
    struct text_builder text = {0};
    text_append_format(&text, "usage: ktune run -- ./app\n"
                              "       ktune [OPTION...] COMMAND [ARGUMENT...]\n"
                              "       LD_PRELOAD=libktune.so APP...\n"
                              "\n`ktune run` needs no policy: it finds the hot kernels, and tunes "
                              "them in the background.\n"
                              "Each command has its own --help.\n"
                              "\nCommands:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].help)
            text_append_format(&text, "  %-10s %s\n", commands[i].name, commands[i].help);
    return text_finish(&text);
}

static int refuse(const char *name)
{
    struct suggestion nearest = {.word = name, .length = strlen(name)};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].help)
            suggestion_offer(&nearest, commands[i].name);
    fprintf(stderr, "ktune: unknown command '%s'; ", name);
    if (suggestion_is_close(&nearest))
        fprintf(stderr, "did you mean '%s'?\n", nearest.best);
    else
        fputs("see 'ktune --help'\n", stderr);
    return 2;
}

/* Gives the command's words, or null and the exit status. */
static char **read_common_flags(char **argv, int *status)
{
    char *text = describe_usage();
    struct usage usage = {.command = "ktune", .text = text ? text : ""};
    char **words = NULL;
    *status = 2;
    if (argv[1])
        words = flags_read(&usage, argv, "command", status);
    else
        flags_print_help(&usage, stderr);
    free(text);
    return words;
}

int main(int argc, char **argv)
{
    if (text_streams_install() < 0) {
        perror("ktune");
        return 1;
    }
    /* `ktune help [COMMAND]` is `ktune [COMMAND] --help`. */
    char *asking[] = {argv[0], argc > 2 ? argv[2] : "--help", "--help", NULL};
    int status = 2;
    char **words =
        argc ? read_common_flags(argc > 1 && strcmp(argv[1], "help") == 0 ? asking : argv, &status)
             : NULL;
    if (!words)
        return status;
    const struct command *command = find_command(words[0]);
    if (!command)
        return refuse(words[0]);
    if (command->serve)
        return process_take_channel() ? command->serve() : 2;
    /* From a `ktune run` further out, it would pass for the user's choice. */
    unsetenv(OPTIONS_FALLBACK);
    int count = 1;
    while (words[count])
        count++;
    return command->run(count, words);
}
