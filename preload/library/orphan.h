/* Starts a process that is not the application's child, so that its wait and its SIGCHLD handler
 * never meet it. */
#ifndef KTUNE_LIBRARY_ORPHAN_H
#define KTUNE_LIBRARY_ORPHAN_H

#include <sys/types.h>

/* The process leads a session of its own and is not intercepted. Gives a socket to it, or -1 with
 * errno set. */
int orphan_start(const char *program, const char *command, pid_t *process);

#endif
