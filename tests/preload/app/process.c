/* Steps that treat the process as shells, daemons and job runners do. */
#include "tests/preload/app/app.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define DESCRIPTOR_LIMIT 1024
#define REUSED_DESCRIPTORS 64
#define TUNER_POLLS 1000
#define POLL_US 10000
#define SCRIBE "internal-scribe"

static volatile sig_atomic_t child_signals;

static void count_child_signal(int number)
{
    (void)number;
    child_signals++;
}

static void watch_children(const char *argument)
{
    (void)argument;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = count_child_signal}, NULL);
}

static void expect_no_child(const char *argument)
{
    (void)argument;
    if (waitpid(-1, NULL, WNOHANG | __WALL) != -1 || errno != ECHILD || child_signals)
        errx(1, "the application has seen a child that it did not start");
}

static void fork_and_reap(const char *argument)
{
    (void)argument;
    pid_t child = fork();
    if (child == 0)
        _exit(3);
    int status;
    if (wait(&status) != child || WEXITSTATUS(status) != 3 || wait(NULL) != -1)
        errx(1, "wait gave another child than the application's own");
}

static void fork_and_exit(const char *argument)
{
    (void)argument;
    pid_t child = fork();
    if (child == 0)
        exit(0);
    int status;
    if (waitpid(child, &status, 0) != child || status != 0)
        errx(1, "the child has failed");
}

/* Prints a number, which shows the locale. */
static void print_in_locale(const char *name)
{
    if (*name && !setlocale(LC_NUMERIC, name))
        errx(1, "no locale %s", name);
    printf("%.1f ", 0.5);
}

static void probe_symbol(const char *name)
{
    printf("%s ", dlsym(RTLD_DEFAULT, name) ? "found" : "absent");
}

/* A real driver would lose its own descriptors. */
static void close_descriptors(const char *argument)
{
    (void)argument;
    for (int descriptor = STDERR_FILENO + 1; descriptor < DESCRIPTOR_LIMIT; descriptor++)
        close(descriptor);
}

static void change_directory(const char *path)
{
    if (chdir(path) < 0)
        err(1, "%s", path);
}

static void set_visible_devices(const char *value)
{
    if (setenv("CUDA_VISIBLE_DEVICES", value, true) < 0)
        err(1, "setenv");
}

static void exit_at_once(const char *argument)
{
    _exit(app_number(argument, 0));
}

static void be_killed_after(const char *seconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec delay = {.it_value.tv_sec = app_number(seconds, 1)};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0 ||
        timer_settime(timer, 0, &delay, NULL) < 0)
        err(1, "timer");
}

static void be_killed(const char *argument)
{
    (void)argument;
    raise(SIGKILL);
}

static void touch(const char *path)
{
    if (close(open(path, O_WRONLY | O_CREAT, 0600)) < 0)
        err(1, "%s", path);
}

static void await_file(const char *path)
{
    while (access(path, F_OK) < 0)
        usleep(POLL_US);
}

static void expect_no_nvrtc(const char *argument)
{
    (void)argument;
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        err(1, "/proc/self/maps");
    bool has_driver = false;
    for (char line[8192]; fgets(line, sizeof line, maps);) {
        has_driver |= strstr(line, "/libcuda.so") != NULL;
        if (strstr(line, "/libnvrtc"))
            errx(1, "NVRTC is loaded: %s", line);
    }
    fclose(maps);
    if (!has_driver)
        errx(1, "/proc/self/maps does not show libraries");
}

/* The process that writes a long trace. */
static bool is_scribe(const char *process)
{
    char path[PATH_MAX];
    char words[PATH_MAX];
    snprintf(path, sizeof path, "%s/cmdline", process);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    size_t size = fread(words, 1, sizeof words, file);
    fclose(file);
    return memmem(words, size, SCRIBE, sizeof SCRIBE);
}

static bool is_ktune_here(const char *process)
{
    char path[PATH_MAX];
    char program[PATH_MAX] = "";
    struct stat here;
    struct stat there;
    snprintf(path, sizeof path, "%s/exe", process);
    if (readlink(path, program, sizeof program - 1) < 0 || strcmp(basename(program), "ktune") != 0)
        return false;
    snprintf(path, sizeof path, "%s/cwd", process);
    return stat(".", &here) == 0 && stat(path, &there) == 0 && here.st_dev == there.st_dev &&
           here.st_ino == there.st_ino;
}

/* Sends the signal, which may be 0, to those that share our directory. Gives their number. */
static int signal_tuners(int number)
{
    int count = 0;
    glob_t processes = {0};
    glob("/proc/[0-9]*", 0, NULL, &processes);
    for (size_t i = 0; i < processes.gl_pathc; i++) {
        pid_t process = app_number(basename(processes.gl_pathv[i]), 0);
        /* Only the supervisor is stopped, which leads its session. A process that it has started
         * may be about to become a compiler, which no later signal would find. */
        if (number == SIGSTOP && getsid(process) != process)
            continue;
        count += is_ktune_here(processes.gl_pathv[i]) && !is_scribe(processes.gl_pathv[i]) &&
                 kill(process, number) == 0;
    }
    globfree(&processes);
    return count;
}

/* Waits until there are so many processes of the ktune program. */
static void await_tuners(const char *argument)
{
    for (int polls = 0; signal_tuners(0) != app_number(argument, 0); polls++) {
        if (polls == TUNER_POLLS)
            errx(1, "%d processes of ktune, not %s", signal_tuners(0), argument);
        usleep(POLL_US);
    }
}

/* A tuner that has started a process of its own has read its request. */
static void await_trials(const char *argument)
{
    (void)argument;
    while (signal_tuners(0) < 2)
        usleep(POLL_US);
}

static void hold_tuners(const char *argument)
{
    (void)argument;
    if (!signal_tuners(SIGSTOP))
        errx(1, "there is no tuner to hold");
}

static void release_tuners(const char *argument)
{
    (void)argument;
    signal_tuners(SIGCONT);
}

static void kill_tuners(const char *argument)
{
    (void)argument;
    signal_tuners(SIGKILL);
}

static void become_subreaper(const char *argument)
{
    (void)argument;
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        err(1, "prctl");
}

/* Gives the numbers of closed descriptors to a file, which a child must still find open. */
static void reuse_descriptors(const char *path)
{
    int last = 0;
    for (int i = 0; i < REUSED_DESCRIPTORS; i++)
        last = open(path, O_WRONLY | O_CREAT, 0600);
    pid_t child = fork();
    if (child == 0) {
        while (last > STDERR_FILENO && fcntl(last, F_GETFD) >= 0)
            last--;
        _exit(last != STDERR_FILENO);
    }
    int status;
    if (waitpid(child, &status, 0) != child || status != 0)
        errx(1, "a child has lost a descriptor");
}

const struct step process_steps[] = {
    {"tuners", await_tuners},
    {"trials", await_trials},
    {"hold-tuners", hold_tuners},
    {"release-tuners", release_tuners},
    {"kill-tuners", kill_tuners},
    {"subreaper", become_subreaper},
    {"reuse-all", reuse_descriptors},
    {"watch-children", watch_children},
    {"no-child", expect_no_child},
    {"fork", fork_and_reap},
    {"close-all", close_descriptors},
    {"cd", change_directory},
    {"visible", set_visible_devices},
    {"exit", exit_at_once},
    {"killed-after", be_killed_after},
    {"killed", be_killed},
    {"touch", touch},
    {"await-file", await_file},
    {"no-nvrtc", expect_no_nvrtc},
    {"fork-exit", fork_and_exit},
    {"locale", print_in_locale},
    {"probe", probe_symbol},
    {0},
};
