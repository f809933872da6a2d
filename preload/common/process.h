/* Other processes on a socket: parts of the ktune program, and forks of this one. */
#ifndef KTUNE_COMMON_PROCESS_H
#define KTUNE_COMMON_PROCESS_H

#include "preload/common/channel.h"

#include <spawn.h>
#include <stdbool.h>

/* Made ahead, so that process_start allocates nothing. */
struct process_plan {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    const char *program;
    char *arguments[3];
    char *const *environment;
    int sockets[2]; /* Ours, then the new process's. */
};

/* The process gets its socket as CHANNEL_DESCRIPTOR, /dev/null for its standard streams, and
 * default signal handling. Both functions give 0 or an errno value. */
int process_plan(struct process_plan *plan, const char *program, const char *command,
                 char *const *environment, bool own_session);
int process_start(const struct process_plan *plan, pid_t *process);

/* Releases a plan. Gives our socket if the process was started, and else -1. */
int process_finish(struct process_plan *plan, bool started);

/* Its process is 0 while there is none. */
struct child {
    pid_t process;
    struct channel channel;
};

/* Both give 0 or an errno value. A fork gives 0 in the child too, where the process stays 0 and the
 * channel leads to the parent. That child ends with its parent. */
int child_spawn(struct child *child, const char *command);
int child_fork(struct child *child);

/* Kills it, if there is one, and waits until the deadline. Gives the signal that ended it, or 0. */
int child_stop(struct child *child, double deadline);

/* Closes the descriptors that this process has inherited, all but its channel. False, with a word
 * to the user, if there is no channel because ktune did not start it. */
bool process_take_channel(void);

#endif
