#include "tests/sim/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool sets(const char *assignment, const char *prefix)
{
    return strncmp(assignment, prefix, strlen(prefix)) == 0;
}

static char **plain_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **plain = calloc(count + 2, sizeof *plain), **next = plain;
    if (!plain)
        return NULL;
    *next++ = "LC_ALL=C";
    for (size_t i = 0; i < count; i++)
        if (!sets(environ[i], "LD_PRELOAD=") && !sets(environ[i], "LC_ALL="))
            *next++ = environ[i];
    return plain;
}

static bool start(pid_t *child, const char *const *command, const char *log, char **environment)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (log) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGCHLD);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    int error =
        posix_spawnp(child, command[0], &actions, &attributes, (char *const *)command, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error == 0;
}

bool sim_spawn(const char *const *command, const char *log)
{
    pid_t child;
    char **environment = plain_environment();
    bool started = environment && start(&child, command, log, environment);
    free(environment);
    int status = 0;
    while (started && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return started && status == 0;
}
