#include "preload/cli/tune/choose_gpu.h"

#include "preload/capture/request.h"
#include "preload/common/options.h"
#include "preload/cuda/gpu.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static bool examine(struct chosen_gpu *gpu, int ordinal)
{
    *gpu = (struct chosen_gpu){0};
    if (driver.device_get(&gpu->device, ordinal) || driver.get_version(&gpu->driver_version))
        return false;
    Dl_info object;
    char *path = dladdr((void *)driver.init, &object) ? realpath(object.dli_fname, NULL) : NULL;
    gpu->description =
        gpu_describe(gpu->device, path ? path : DRIVER_SONAME, &gpu->uuid, &gpu->limits);
    free(path);
    return gpu->description != NULL;
}

static int likeness(const struct chosen_gpu *gpu, const CUuuid *uuid, const char *description)
{
    if (memcmp(&gpu->uuid, uuid, sizeof *uuid) == 0)
        return 2;
    return strcmp(gpu->description, description) == 0;
}

int choose_gpu(struct chosen_gpu *gpu, const CUuuid *uuid, const char *description,
               struct error *error)
{
    *gpu = (struct chosen_gpu){0};
    if (driver_start(DRIVER_SONAME, error) < 0)
        return error_set(error, "tuning needs a GPU: %s", error_text(error));
    int count = 0;
    driver.device_get_count(&count);
    int chosen = 0;
    for (int ordinal = 0, best = -1; ordinal < count; ordinal++) {
        int score = examine(gpu, ordinal) ? likeness(gpu, uuid, description) : -1;
        chosen_gpu_clear(gpu);
        if (score > best) {
            best = score;
            chosen = ordinal;
        }
    }
    return examine(gpu, chosen) ? 0 : error_set(error, "tuning needs a GPU, and none is visible");
}

int chosen_gpu_check(const struct chosen_gpu *gpu, const struct capture *capture,
                     struct error *error)
{
    if (driver_device_attribute(gpu->device, CU_DEVICE_ATTRIBUTE_MPS_ENABLED))
        return error_set(error, "under MPS a trial's fault would reach other programs; run "
                                "`ktune tune` without MPS, here or on another GPU of this model");
    uint64_t needed = request_memory(capture->snapshot_bytes);
    uint64_t limit = options_get()->max_memory;
    if (limit && needed > limit)
        return error_set(error, "tuning needs %llu MiB of GPU memory; raise KTUNE_MAX_MEMORY",
                         REQUEST_MIB(needed));
    return 0;
}

void chosen_gpu_clear(struct chosen_gpu *gpu)
{
    free(gpu->description);
    *gpu = (struct chosen_gpu){0};
}
