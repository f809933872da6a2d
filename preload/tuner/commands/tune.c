#include "preload/tuner/commands/commands.h"

int command_tune(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    return 2;
}
