/* The linker puts these functions in front of the simulated driver's own. They run under its lock.
 */
#include "tests/stress/probe/probe.h"

#include <cudaTypedefs.h>
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LAUNCH_PARAMETERS                                                                          \
    CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y,   \
        unsigned block_z, unsigned shared, CUstream stream, void **parameters, void **extra
#define CONFIGURED_PARAMETERS                                                                      \
    const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra

CUresult probe_call(const char *call) __asm__("__wrap_sim_settings_failure");
CUresult probe_launch(LAUNCH_PARAMETERS) __asm__("__wrap_sim_launch");
CUresult probe_configured(CONFIGURED_PARAMETERS) __asm__("__wrap_sim_launch_configured");
CUresult own_failure(const char *call) __asm__("__real_sim_settings_failure");
CUresult own_launch(LAUNCH_PARAMETERS) __asm__("__real_sim_launch");
CUresult own_configured(CONFIGURED_PARAMETERS) __asm__("__real_sim_launch_configured");

static _Thread_local bool is_watched, drops_launches;
static bool is_worker, is_doomed;
static long calls_left;
static atomic_long objects;

static bool setting_is(const char *name, const char *value)
{
    return strcmp(getenv(name) ?: "", value) == 0;
}

static long setting_number(const char *name)
{
    return strtol(getenv(name) ?: "0", NULL, 10);
}

/* The supervisor leads a session, of which its worker is the other member. */
__attribute__((constructor)) static void find_role(void)
{
    bool is_tuner = strcmp(program_invocation_short_name, "ktune") == 0;
    is_worker = is_tuner && getsid(0) != getpid();
    if (setting_is("PROBE_IN", is_worker ? "worker" : "application"))
        calls_left = setting_number("PROBE_AT");
    char process[16];
    snprintf(process, sizeof process, "%d", getpid());
    if (!is_tuner)
        setenv("PROBE_APPLICATION", process, 1);
}

__attribute__((destructor)) static void await_doom(void)
{
    while (is_doomed)
        pause();
}

static void die_after(long us)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;
    if (!us)
        raise(SIGKILL);
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0 ||
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = us * 1000}, NULL) < 0)
        err(1, "timer");
    is_doomed = true;
}

static CUresult strike(const char *call)
{
    FILE *file = fopen(PROBE_FILE, "wxe");
    if (!file)
        return CUDA_SUCCESS;
    fputs(call, file);
    fclose(file);
    if (setting_is("PROBE_DO", "fail"))
        return CUDA_ERROR_UNKNOWN;
    pid_t application = (pid_t)setting_number("PROBE_APPLICATION");
    if (setting_is("PROBE_DO", "itself"))
        die_after(setting_number("PROBE_DELAY_US"));
    else if (is_worker && setting_is("PROBE_DO", "supervisor"))
        kill(getsid(0), SIGKILL);
    else if (is_worker && setting_is("PROBE_DO", "application") && application > 1)
        kill(application, SIGKILL);
    else
        errx(1, "cannot understand PROBE_DO");
    return CUDA_SUCCESS;
}

static void count_objects(const char *call)
{
    static const char *const pairs[][2] = {
        {"cuEventCreate", "cuEventDestroy"},
        {"cuMemCreate", "cuMemRelease"},
        {"cuMemMap", "cuMemUnmap"},
        {"cuMemAddressReserve", "cuMemAddressFree"},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        objects += (strcmp(call, pairs[i][0]) == 0) - (strcmp(call, pairs[i][1]) == 0);
}

/* However often a wait polls, it counts once, so that a number means the same call in each run. */
static bool is_chosen(const char *call)
{
    static bool was_poll;
    bool is_poll = strcmp(call, "cuEventQuery") == 0;
    bool repeats = is_poll && was_poll;
    was_poll = is_poll;
    return !repeats && calls_left > 0 && --calls_left == 0;
}

CUresult probe_call(const char *call)
{
    if (drops_launches)
        return CUDA_SUCCESS;
    CUresult result = own_failure(call);
    if ((is_worker || is_watched) && is_chosen(call))
        result = strike(call);
    if (result == CUDA_SUCCESS)
        count_objects(call);
    return result;
}

CUresult probe_launch(LAUNCH_PARAMETERS)
{
    return drops_launches ? CUDA_SUCCESS
                          : own_launch(function, x, y, z, block_x, block_y, block_z, shared, stream,
                                       parameters, extra);
}

CUresult probe_configured(CONFIGURED_PARAMETERS)
{
    return drops_launches ? CUDA_SUCCESS : own_configured(config, function, parameters, extra);
}

void probe_watch(bool watching)
{
    is_watched = watching;
}

void probe_drop_launches(bool dropping)
{
    drops_launches = dropping;
}

long probe_objects(void)
{
    return objects;
}
