#include "preload/tuner/offline/machine.h"

#include "preload/common/gpu.h"
#include "preload/common/options.h"
#include "preload/common/request.h"
#include "preload/tuner/loading.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static bool examine(struct machine *machine, int ordinal)
{
    *machine = (struct machine){0};
    if (driver.device_get(&machine->device, ordinal) ||
        driver.get_version(&machine->driver_version))
        return false;
    Dl_info object;
    char *path = dladdr((void *)driver.init, &object) ? realpath(object.dli_fname, NULL) : NULL;
    machine->description = gpu_describe(machine->device, path ? path : DRIVER_SONAME,
                                        &machine->uuid, &machine->limits);
    free(path);
    return machine->description != NULL;
}

static int likeness(const struct machine *machine, const CUuuid *uuid, const char *description)
{
    if (memcmp(&machine->uuid, uuid, sizeof *uuid) == 0)
        return 2;
    return strcmp(machine->description, description) == 0;
}

int machine_choose(struct machine *machine, const CUuuid *uuid, const char *description,
                   struct error *error)
{
    *machine = (struct machine){0};
    if (loading_start_driver(DRIVER_SONAME, error) < 0)
        return error_set(error, "tuning needs a GPU: %s", error_text(error));
    int count = 0;
    driver.device_get_count(&count);
    int chosen = 0;
    for (int ordinal = 0, best = -1; ordinal < count; ordinal++) {
        int score = examine(machine, ordinal) ? likeness(machine, uuid, description) : -1;
        machine_clear(machine);
        if (score > best) {
            best = score;
            chosen = ordinal;
        }
    }
    return examine(machine, chosen) ? 0
                                    : error_set(error, "tuning needs a GPU, and none is visible");
}

int machine_check(const struct machine *machine, const struct capture *capture, struct error *error)
{
    if (driver_device_attribute(machine->device, CU_DEVICE_ATTRIBUTE_MPS_ENABLED))
        return error_set(error, "under MPS a trial's fault would reach other programs; run "
                                "`ktune tune` without MPS, here or on another GPU of this model");
    uint64_t needed = request_memory(capture->snapshot_bytes);
    uint64_t limit = options_get()->max_memory;
    if (limit && needed > limit)
        return error_set(error, "tuning needs %llu MiB of GPU memory; raise KTUNE_MAX_MEMORY",
                         REQUEST_MIB(needed));
    return 0;
}

void machine_clear(struct machine *machine)
{
    free(machine->description);
    *machine = (struct machine){0};
}
