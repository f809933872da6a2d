#include "preload/cuda/driver.h"

#include <dlfcn.h>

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

int driver_start(const char *path, struct error *error)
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
