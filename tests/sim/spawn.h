/* Runs a compiler and waits for it. */
#ifndef KTUNE_SIM_SPAWN_H
#define KTUNE_SIM_SPAWN_H

#include <stdbool.h>

/* With a log, both of the command's outputs go there. Nothing is preloaded into it, and it speaks
 * English. False if it is known to have failed: a process that ignores SIGCHLD cannot tell. */
bool sim_spawn(const char *const *command, const char *log);

#endif
