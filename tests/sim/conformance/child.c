#include "tests/sim/conformance/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    POLL_US = 1000,
    TIME_TO_DIE_MS = 2000,
};

pid_t child_start(const char *name)
{
    pid_t child;
    char *command[] = {program_invocation_name, (char *)name, NULL};
    return posix_spawn(&child, "/proc/self/exe", NULL, NULL, command, environ) == 0 ? child : -1;
}

static long long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static bool reap(pid_t child, unsigned limit_ms, int *status)
{
    for (long long deadline = now_ms() + limit_ms; now_ms() < deadline; usleep(POLL_US))
        if (waitpid(child, status, WNOHANG) == child)
            return true;
    return false;
}

int child_wait(pid_t child, unsigned limit_ms)
{
    int status;
    if (child < 0)
        return CHILD_NOT_STARTED;
    if (reap(child, limit_ms, &status))
        return WIFEXITED(status) ? WEXITSTATUS(status) : CHILD_KILLED + WTERMSIG(status);
    kill(child, SIGKILL);
    reap(child, TIME_TO_DIE_MS, &status);
    return CHILD_TIMED_OUT;
}
