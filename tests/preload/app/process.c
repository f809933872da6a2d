/* Steps that treat the process as shells, daemons and job runners do. */
#include "tests/preload/app/app.h"

#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define DESCRIPTOR_LIMIT 1024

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

const struct step process_steps[] = {
    {"watch-children", watch_children}, {"no-child", expect_no_child}, {"fork", fork_and_reap},
    {"close-all", close_descriptors},   {"cd", change_directory},      {"exit", exit_at_once},
    {"killed-after", be_killed_after},  {"no-nvrtc", expect_no_nvrtc}, {"fork-exit", fork_and_exit},
    {"locale", print_in_locale},        {"probe", probe_symbol},       {0},
};
