#include "preload/tuner/loading.h"

#include <dlfcn.h>

int loading_start_driver(const char *path, struct error *error)
{
    void *handle = dlopen(path, RTLD_NOW);
    if (!handle)
        handle = dlopen(DRIVER_SONAME, RTLD_NOW);
    if (!handle)
        return error_set(error, "the tuner cannot load the driver: %s", dlerror());
    driver_fill(&driver, handle, dlsym);
    if (driver.missing)
        return error_set(error, "the driver lacks %s", driver.missing);
    return driver_check(driver.init(0), "start the driver in the tuner", error);
}
