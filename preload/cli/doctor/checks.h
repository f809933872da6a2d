/* The checks of `ktune doctor`. Each prints its lines as it goes. */
#ifndef KTUNE_CLI_DOCTOR_CHECKS_H
#define KTUNE_CLI_DOCTOR_CHECKS_H

#include "policy/base/base.h"

#include <stdbool.h>
#include <stddef.h>

enum health {
    HEALTH_OK,
    HEALTH_SKIPPED,
    HEALTH_WARNING, /* Some uses of ktune will not work. */
    HEALTH_PROBLEM, /* Nothing will be tuned, or nothing kept. */
    HEALTH_COUNT,
};

struct checks {
    unsigned seconds; /* For each child. */
    size_t counts[HEALTH_COUNT];
    bool has_library;
    bool needs_nvrtc;   /* For the policy. */
    int driver_version; /* 0 without a driver. */
    int cc;             /* Of the first GPU, or 0. */
    int free_gpu;       /* The first on which a sandbox may start, or -1. */
};

void checks_print(struct checks *checks, enum health health, const char *topic, const char *format,
                  ...) PRINTF_LIKE(4);

/* The driver, the GPUs, NVRTC and the sandbox. It uses what the checks of the files have found. */
void checks_of_machine(struct checks *checks);

#endif
