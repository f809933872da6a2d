#include "preload/common/options.h"
#include "preload/common/request.h"
#include "preload/tuner/commands/commands.h"
#include "preload/tuner/protocol.h"

#include <stdio.h>
#include <string.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *help; /* Null for those that only ktune starts. */
} commands[] = {
    {"check", command_check, "check policies, and list their rules and candidates"},
    {REQUEST_COMMAND, command_supervisor, NULL},
    {PROTOCOL_COMMAND, command_worker, NULL},
};

#define COMMAND_COUNT (sizeof commands / sizeof *commands)

static void print_usage(FILE *stream)
{
    fputs("usage: LD_PRELOAD=libktune.so APP...\n"
          "       ktune COMMAND [ARGUMENT...]\n"
          "       ktune --help | --version\n"
          "\nCommands:\n",
          stream);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (commands[i].help)
            fprintf(stream, "  %-20s %s\n", commands[i].name, commands[i].help);
    fputs("\nVariables:\n", stream);
    for (const struct option *option = option_table; option->variable; option++)
        fprintf(stream, "  %-20s %s\n", option->variable, option->help);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : NULL;
    for (size_t i = 0; name && i < COMMAND_COUNT; i++)
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    if (name && (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)) {
        print_usage(stdout);
        return 0;
    }
    if (name && strcmp(name, "--version") == 0) {
        puts("ktune " KTUNE_VERSION);
        return 0;
    }
    if (name)
        fprintf(stderr, "ktune: unknown command '%s'\n", name);
    print_usage(stderr);
    return 2;
}
