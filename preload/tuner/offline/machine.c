#include "preload/tuner/offline/machine.h"

#include "preload/common/options.h"
#include "preload/common/request.h"
#include "preload/tuner/loading.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static char *name_machine(const struct machine *machine, const char *model)
{
    Dl_info object;
    char *path = dladdr((void *)driver.init, &object) ? realpath(object.dli_fname, NULL) : NULL;
    char *description = text_format("%s, %d SMs, CUDA %d, %s", model, (int)machine->limits.sms,
                                    machine->driver_version, path ? basename(path) : DRIVER_SONAME);
    free(path);
    return description;
}

static bool examine(struct machine *machine, int ordinal)
{
    char model[256];
    *machine = (struct machine){0};
    if (driver.device_get(&machine->device, ordinal) ||
        driver.get_version(&machine->driver_version) ||
        driver.device_get_uuid(&machine->uuid, machine->device) ||
        driver.device_get_name(model, sizeof model, machine->device))
        return false;
    CUdevice device = machine->device;
    int64_t major = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    machine->limits = (struct device_limits){
        .sms = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .cc = 10 * major +
              driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        .max_shared =
            driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    };
    machine->description = name_machine(machine, model);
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
