/* The subcommands of ktune. Each gets the arguments from its own name on, and gives the exit
 * status: 0, 1 for a failure, 2 for wrong usage. */
#ifndef KTUNE_TUNER_COMMANDS_H
#define KTUNE_TUNER_COMMANDS_H

int command_check(int argc, char **argv);
int command_supervisor(int argc, char **argv);
int command_worker(int argc, char **argv);

#endif
