#include "preload/common/process.h"

#include "policy/base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int process_plan(struct process_plan *plan, const char *program, const char *command,
                 char *const *environment, bool own_session)
{
    *plan = (struct process_plan){
        .program = program,
        .arguments = {(char *)"ktune", (char *)command},
        .environment = environment,
        .sockets = {-1, -1},
    };
    posix_spawn_file_actions_init(&plan->actions);
    posix_spawnattr_init(&plan->attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&plan->attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&plan->attributes, &signals);
    posix_spawnattr_setflags(&plan->attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                    (own_session ? POSIX_SPAWN_SETSID : 0));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, plan->sockets) < 0)
        return errno;
    int cause =
        posix_spawn_file_actions_adddup2(&plan->actions, plan->sockets[1], CHANNEL_DESCRIPTOR);
    for (int stream = STDIN_FILENO; !cause && stream <= STDERR_FILENO; stream++)
        cause = posix_spawn_file_actions_addopen(&plan->actions, stream, "/dev/null", O_RDWR, 0);
    return cause;
}

int process_start(const struct process_plan *plan, pid_t *process)
{
    return posix_spawn(process, plan->program, &plan->actions, &plan->attributes, plan->arguments,
                       plan->environment);
}

int process_finish(struct process_plan *plan, bool started)
{
    posix_spawn_file_actions_destroy(&plan->actions);
    posix_spawnattr_destroy(&plan->attributes);
    for (int end = started ? 1 : 0; end < 2; end++)
        if (plan->sockets[end] >= 0)
            close(plan->sockets[end]);
    return started ? plan->sockets[0] : -1;
}

int child_spawn(struct child *child, const char *command)
{
    struct process_plan plan;
    pid_t process = 0;
    int cause = process_plan(&plan, "/proc/self/exe", command, environ, false);
    cause = cause ? cause : process_start(&plan, &process);
    child->channel.socket = process_finish(&plan, !cause);
    child->process = cause ? 0 : process;
    return cause;
}

int child_fork(struct child *child)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return errno;
    pid_t parent = getpid();
    pid_t process = fork();
    int cause = process < 0 ? errno : 0;
    if (process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent || dup2(sockets[1], CHANNEL_DESCRIPTOR) < 0)
            _exit(1);
        *child = (struct child){.channel.socket = CHANNEL_DESCRIPTOR};
        return 0;
    }
    close(sockets[1]);
    if (cause)
        close(sockets[0]);
    child->process = cause ? 0 : process;
    child->channel.socket = sockets[0];
    return cause;
}

int child_stop(struct child *child, double deadline)
{
    int status = 0;
    if (!child->process)
        return 0;
    kill(child->process, SIGKILL);
    double started = clock_now_ms();
    while (TEMP_FAILURE_RETRY(waitpid(child->process, &status, isinf(deadline) ? 0 : WNOHANG)) ==
               0 &&
           clock_now_ms() < deadline)
        clock_back_off(started);
    close(child->channel.socket);
    child->process = 0;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

bool process_take_channel(void)
{
    struct stat status;
    if (fstat(CHANNEL_DESCRIPTOR, &status) < 0 || !S_ISSOCK(status.st_mode)) {
        fputs("ktune: this command is for libktune.so to start\n", stderr);
        return false;
    }
    fcntl(CHANNEL_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return true;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > CHANNEL_DESCRIPTOR && descriptor != dirfd(directory))
            close(descriptor);
    }
    closedir(directory);
    return true;
}
