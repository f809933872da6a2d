#include "tests/sim/driver/settings.h"

#include "tests/sim/driver/cost.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FAILURES = 16
};

static struct failure {
    char call[64];
    unsigned long calls_so_far, nth;
    bool lasting;
    CUresult result;
} failures[MAX_FAILURES];
static size_t failure_count;

/* A test with a mistyped setting would otherwise pass without testing anything. */
static _Noreturn void refuse(const char *variable)
{
    fprintf(stderr, "simulated driver: cannot understand %s=%s\n", variable, getenv(variable));
    abort();
}

static uint64_t read_number(const char *variable, uint64_t fallback)
{
    static const char units[] = "KMG";
    const char *text = getenv(variable);
    if (!text || !*text)
        return fallback;
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (end == text || end[unit != NULL])
        refuse(variable);
    return unit ? value << 10 * (unit - units + 1) : value;
}

/* [PROGRAM/]CALL:N[+][:CODE] */
static bool add_failure(char *text)
{
    char *program = strchr(text, '/') ? strsep(&text, "/") : NULL;
    char *call = strsep(&text, ":");
    if (!text || failure_count == MAX_FAILURES)
        return false;
    struct failure failure = {.result = CUDA_ERROR_UNKNOWN};
    snprintf(failure.call, sizeof failure.call, "%s", call);
    failure.nth = strtoul(text, &text, 10);
    failure.lasting = *text == '+';
    text += failure.lasting;
    if (*text == ':')
        failure.result = (CUresult)strtoul(text + 1, &text, 10);
    if (!program || strcmp(program, program_invocation_short_name) == 0)
        failures[failure_count++] = failure;
    return failure.nth > 0 && !*text;
}

static void read_failures(void)
{
    const char *text = getenv("KTUNE_SIM_FAIL");
    char *copy = text && *text ? strdup(text) : NULL;
    for (char *rest = copy; rest;)
        if (!add_failure(strsep(&rest, ",")))
            refuse("KTUNE_SIM_FAIL");
    free(copy);
}

const struct sim_settings *sim_settings(void)
{
    static struct sim_settings settings;
    static bool known;
    if (known)
        return &settings;
    known = true;
    const char *name = getenv("KTUNE_SIM_NAME");
    const char *loading = getenv("CUDA_MODULE_LOADING");
    settings = (struct sim_settings){
        .device_count = (int)read_number("KTUNE_SIM_DEVICES", 1),
        .memory = read_number("KTUNE_SIM_MEMORY", 80ULL << 30),
        .l2_size = read_number("KTUNE_SIM_L2", 256 << 10),
        .driver_version = (int)read_number("KTUNE_SIM_DRIVER_VERSION", 13000),
        .capability = (int)read_number("KTUNE_SIM_CC", 90),
        .compute_mode = (int)read_number("KTUNE_SIM_COMPUTE_MODE", CU_COMPUTEMODE_DEFAULT),
        .mps = read_number("KTUNE_SIM_MPS", 0),
        .eager_loading = loading && strcmp(loading, "EAGER") == 0,
        .early_launch_ns = read_number("KTUNE_SIM_EARLY_LAUNCH_NS", SIM_EARLY_LAUNCH_NS),
        .seed = read_number("KTUNE_SIM_SEED", 1),
    };
    snprintf(settings.name, sizeof settings.name, "%s", name && *name ? name : "Simulated GPU");
    /* A tuner's trials are not the application's launches. */
    if (strcmp(program_invocation_short_name, "ktune") != 0)
        snprintf(settings.launch_log, PATH_MAX, "%s", getenv("KTUNE_SIM_LAUNCH_LOG") ?: "");
    read_failures();
    return &settings;
}

CUresult sim_settings_failure(const char *call)
{
    sim_settings();
    CUresult result = CUDA_SUCCESS;
    for (struct failure *failure = failures; failure < failures + failure_count; failure++) {
        if (strcmp(failure->call, call) != 0)
            continue;
        failure->calls_so_far++;
        if (failure->calls_so_far == failure->nth ||
            (failure->lasting && failure->calls_so_far > failure->nth))
            result = failure->result;
    }
    return result;
}
