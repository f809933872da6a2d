/* What one process needs to test kernels. */
#ifndef KTUNE_DIFFERENTIAL_WORKER_H
#define KTUNE_DIFFERENTIAL_WORKER_H

#include "tests/differential/device.h"
#include "tests/differential/nvrtc.h"
#include "tests/differential/progress.h"
#include "tests/differential/tally.h"

struct settings {
    uint64_t first_seed;
    uint64_t seed_count;
    unsigned first_case;
    unsigned case_count;
    unsigned plan_count; /* For each kernel. */
    unsigned jobs;
    unsigned most_failures;
    unsigned hang_seconds;
    unsigned nvrtc_seconds;
    double deadline_ms;
    const char *toolkit;
    const char *only_plan; /* Or null. */
    bool prints_sources;
};

struct worker {
    const struct settings *settings;
    struct tally *tally;
    struct progress *progress;
    struct device device;
    struct nvrtc *real_nvrtc;
    struct nvrtc *device_nvrtc; /* Its cubins run on the device. On a GPU it is the real one. */
    char *include_path;
};

/* Gives 0 or -1. What it takes lasts as long as the process. */
int worker_start(struct worker *worker, struct error *error);

#endif
