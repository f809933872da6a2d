#include "tests/preload/harness/child.h"

#include "policy/base/clock.h"
#include "tests/preload/harness/world.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Far beyond what any run needs, also on a busy machine. GPU time is dearer. */
#define GPU_TIMEOUT_MS 20000
#define SIMULATION_TIMEOUT_MS 180000
#define ORPHAN_TIMEOUT_MS 10000
#define POLL_US 2000
#define POLLS_PER_VISIT 50

static pid_t start(const char *command)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int flags = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "stdout", flags, 0600);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "stderr", flags, 0600);
    pid_t process;
    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    if (posix_spawn(&process, "/bin/sh", &files, NULL, arguments, environ) != 0)
        errx(1, "cannot start /bin/sh");
    posix_spawn_file_actions_destroy(&files);
    return process;
}

static bool is_our_child(const char *process)
{
    char path[sizeof(struct dirent) + sizeof "/proc//status"];
    snprintf(path, sizeof path, "/proc/%s/status", process);
    char *status = world_read(path);
    const char *parent = strstr(status, "\nPPid:");
    bool is_ours = parent && strtol(parent + strlen("\nPPid:"), NULL, 10) == getpid();
    free(status);
    return is_ours;
}

static void visit_children(void (*visit)(pid_t))
{
    DIR *processes = opendir("/proc");
    if (!processes)
        err(1, "/proc");
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0 && is_our_child(entry->d_name))
            visit(process);
    }
    closedir(processes);
}

/* Its own children then become ours, and go in a later round. */
static void kill_child(pid_t process)
{
    kill(process, SIGKILL);
}

/* A tuner in the background gives its session the lowest priority. Beside a busy session it then
 * gets a hundredth of a core, however nice the processes there are, and its budget runs out. */
static void restore_priority(pid_t process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/autogroup", process);
    char *group = world_read(path);
    bool is_lowered = getsid(process) == process && strstr(group, "nice 19");
    int descriptor = is_lowered ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        dprintf(descriptor, "0");
        close(descriptor);
    }
    free(group);
}

static bool is_crash(int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGFPE ||
           number == SIGILL;
}

struct child child_run(const char *command)
{
    struct child child = {.status = -1};
    pid_t process = start(command);
    double deadline = clock_now_ms() + (world.on_gpu ? GPU_TIMEOUT_MS : SIMULATION_TIMEOUT_MS);
    int status;
    unsigned polls = 0;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG | __WALL)) >= 0;) {
        if (ended == process) {
            child.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            deadline = clock_now_ms() + ORPHAN_TIMEOUT_MS;
        } else if (ended) {
            child.orphans++;
            if (is_crash(status))
                child.trouble = "a process that it started has crashed";
        } else {
            if (clock_now_ms() > deadline) {
                if (!child.trouble)
                    child.trouble = child.status < 0 ? "it timed out" : "it left a process behind";
                visit_children(kill_child);
            }
            if (++polls % POLLS_PER_VISIT == 0)
                visit_children(restore_priority);
            usleep(POLL_US);
        }
    }
    child.output = world_read("stdout");
    child.errors = world_read("stderr");
    return child;
}

void child_clear(struct child *child)
{
    free(child->output);
    free(child->errors);
}
