/* Starts a part of the ktune program. */
#ifndef KTUNE_COMMON_PROCESS_H
#define KTUNE_COMMON_PROCESS_H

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

/* Closes the descriptors that this process has inherited, all but its channel. False, with a word
 * to the user, if there is no channel because ktune did not start it. */
bool process_take_channel(void);

#endif
