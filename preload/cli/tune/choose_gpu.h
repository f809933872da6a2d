/* The GPU that a capture is tuned on. Only the worker opens a context there, so a GPU in
 * exclusive-process mode will do. */
#ifndef KTUNE_CLI_TUNE_CHOOSE_GPU_H
#define KTUNE_CLI_TUNE_CHOOSE_GPU_H

#include "preload/capture/capture.h"

struct chosen_gpu {
    CUdevice device;
    CUuuid uuid;
    struct device_limits limits;
    int driver_version;
    char *description; /* As the library has it, for the cache's key. */
};

/* The card with that identity, else one of that description, else the first. The machine needs
 * clearing either way. */
int choose_gpu(struct chosen_gpu *gpu, const CUuuid *uuid, const char *description,
               struct error *error);

/* Whether a sandbox may start there for this capture. */
int chosen_gpu_check(const struct chosen_gpu *gpu, const struct capture *capture,
                     struct error *error);
void chosen_gpu_clear(struct chosen_gpu *gpu);

#endif
