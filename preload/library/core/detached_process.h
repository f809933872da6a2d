/* Starts a process that is not the application's child, so that its wait and its SIGCHLD handler
 * never meet it. */
#ifndef KTUNE_LIBRARY_CORE_DETACHED_PROCESS_H
#define KTUNE_LIBRARY_CORE_DETACHED_PROCESS_H

#include "policy/base/text.h"

#include <stdbool.h>
#include <sys/types.h>

/* What the process is to inherit. Only a thread of the application's may read the environment,
 * which a program changes at will as long as it knows of no other thread. */
void detached_process_copy_environment(struct text_list *environment);

/* The environment is such a copy, or null for the present one. The process leads a session of its
 * own and is not intercepted. Gives a socket to it, or -1 with errno set. */
int detached_process_start(const char *program, const char *command,
                           const struct text_list *environment, pid_t *process);

/* True in a container's first process and in a subreaper. Such an application has the process for a
 * child after all, and might wait for it for ever. */
bool detached_process_is_child(void);

#endif
