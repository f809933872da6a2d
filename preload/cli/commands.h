/* The subcommands of ktune. Each gets the arguments from its own name on, and gives the exit
 * status: 0, 1 for a failure, 2 for wrong usage. */
#ifndef KTUNE_CLI_COMMANDS_H
#define KTUNE_CLI_COMMANDS_H

int command_run(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_init(int argc, char **argv);
int command_tune(int argc, char **argv);
int command_report(int argc, char **argv);
int command_clear(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_check(int argc, char **argv);
int command_trace_writer(void);

#endif
