#include "preload/cuda/driver.h"

#include <dlfcn.h>

#define OLDEST_DRIVER 12040

struct driver driver;

void driver_fill(struct driver *table, void *handle, driver_lookup *lookup)
{
    table->missing = NULL;
#define DRIVER_FIND(member, symbol, type, required)                                                \
    table->member = (type)lookup(handle, symbol);                                                  \
    if ((required) && !table->member)                                                              \
        table->missing = symbol;
    DRIVER_FUNCTIONS(DRIVER_FIND)
#undef DRIVER_FIND
    /* A symbol that was not found is no error of the application's. */
    dlerror();
}

const char *driver_result_name(CUresult result)
{
    const char *name = NULL;
    driver.get_error_name(result, &name);
    return name ? name : "an unknown CUDA error";
}

int driver_device_attribute(CUdevice device, CUdevice_attribute attribute)
{
    int value;
    return driver.device_get_attribute(&value, attribute, device) == CUDA_SUCCESS ? value : 0;
}

int driver_function_attribute(CUfunction function, CUfunction_attribute attribute)
{
    int value;
    return driver.function_get_attribute(&value, attribute, function) == CUDA_SUCCESS ? value : 0;
}

int driver_open(const char *path, struct error *error)
{
    void *handle = path ? dlopen(path, RTLD_NOW) : NULL;
    if (!handle && !(handle = dlopen(DRIVER_SONAME, RTLD_NOW)))
        return error_set(error, "%s; install NVIDIA's driver, or give this container a GPU",
                         dlerror());
    driver_fill(&driver, handle, dlsym);
    int version = 0;
    if (driver.get_version && driver.get_version(&version) == CUDA_SUCCESS &&
        version < OLDEST_DRIVER)
        return error_set(error, "it is for CUDA %d.%d; install one for CUDA 12.4 or later",
                         version / 1000, version % 1000 / 10);
    if (driver.missing)
        return error_set(error, "it lacks %s; install one for CUDA 12.4 or later", driver.missing);
    return 0;
}

int driver_start(const char *path, struct error *error)
{
    if (driver_open(path, error) < 0)
        return error_set(error, "the tuner cannot load the driver: %s", error_text(error));
    return driver_check(driver.init(0), "start the driver in the tuner", error);
}
