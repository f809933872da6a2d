#include "preload/cli/application.h"

#include "policy/base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_NS 100000000

int application_become(const char *command, char **words)
{
    execvp(words[0], words);
    int cause = errno;
    fprintf(stderr, "%s: cannot run %s: %s\n", command, words[0], strerror(cause));
    return cause == ENOENT ? 127 : 126;
}

/* Job control is left alone: the terminal stops and continues both processes. */
static sigset_t awaited_signals(void)
{
    static const int others[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        sigdelset(&signals, others[i]);
    return signals;
}

/* The child has had what the terminal sends to its group. A hangup may be for the leader alone. */
static bool is_passed_on(const siginfo_t *signal, pid_t child)
{
    if (signal->si_code == SI_KERNEL)
        return signal->si_signo == SIGALRM || (signal->si_signo == SIGHUP && getsid(0) == getpid());
    return signal->si_signo != SIGCHLD && signal->si_pid != child && signal->si_pid != getpid();
}

static void await(pid_t child, struct ending *ending, void (*tick)(void *), void *argument)
{
    sigset_t signals = awaited_signals();
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t signal;
        if (sigtimedwait(&signals, &signal, &(struct timespec){.tv_nsec = TICK_NS}) > 0 &&
            is_passed_on(&signal, child))
            kill(child, signal.si_signo);
        if (tick)
            tick(argument);
    }
    ending->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    ending->status = ending->signal ? 128 + ending->signal : WEXITSTATUS(status);
    /* The signal that ended the child may be pending here too, and there is work left. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
}

/* What the application would have inherited without this process in between. */
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
};

static void restore(const struct inheritance *inheritance)
{
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
}

/* The pipe closes unwritten if the application starts. */
static pid_t spawn(const char *command, char **words, const struct inheritance *inheritance,
                   bool *started)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    pid_t parent = getpid();
    pid_t child = fork();
    char status = 0;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        restore(inheritance);
        status = (char)(getppid() == parent ? application_become(command, words) : 1);
        _exit(write(ends[1], &status, 1) == 1 ? status : 1);
    }
    close(ends[1]);
    *started = child > 0 && read(ends[0], &status, 1) == 0;
    close(ends[0]);
    return child;
}

struct ending application_run(const char *command, char **words, void (*tick)(void *),
                              void *argument)
{
    struct ending ending = {.status = 1};
    struct inheritance inheritance;
    sigset_t signals = awaited_signals();
    sigprocmask(SIG_BLOCK, &signals, &inheritance.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance.on_child);
    pid_t child = spawn(command, words, &inheritance, &ending.started);
    if (child > 0)
        await(child, &ending, tick, argument);
    else
        fprintf(stderr, "%s: cannot start a process: %s\n", command, strerror(errno));
    restore(&inheritance);
    return ending;
}

int application_mirror(struct ending ending)
{
    if (ending.signal) {
        fflush(NULL);
        /* A core of ours would take the place of the application's. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        prctl(PR_SET_DUMPABLE, 0);
        signal(ending.signal, SIG_DFL);
        raise(ending.signal);
    }
    return ending.status;
}
