#include "tests/differential/worker.h"

#include "policy/base/text.h"

#include <stdlib.h>

int worker_start(struct worker *worker, struct error *error)
{
    if (device_open(&worker->device, error))
        return -1;
    /* The two have one soname, so the one that is found by its name must come first. */
    if (worker->device.is_simulated && !(worker->device_nvrtc = nvrtc_open("libnvrtc.so", error)))
        return -1;
    char *path = required(text_path(worker->settings->toolkit, "lib64/libnvrtc.so"));
    worker->real_nvrtc = nvrtc_open(path, error);
    free(path);
    if (!worker->device.is_simulated)
        worker->device_nvrtc = worker->real_nvrtc;
    worker->include_path = required(text_path(worker->settings->toolkit, "include"));
    return worker->real_nvrtc ? 0 : -1;
}
