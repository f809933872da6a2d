/* A library that stands in for the driver, as Nsight Compute's does. Its resolver gives a launch
 * function that no library exports. */
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define DRIVER(name) ((__typeof__(name) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

#define PARAMETERS                                                                                 \
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,      \
        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **parameters,   \
        void **extra
#define ARGUMENTS                                                                                  \
    function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, parameters, extra

static CUresult launch(PARAMETERS)
{
    return DRIVER(cuLaunchKernel)(ARGUMENTS);
}

EXPORTED CUresult cuLaunchKernel(PARAMETERS)
{
    return launch(ARGUMENTS);
}

EXPORTED CUresult cuGetProcAddress_v2(const char *symbol, void **function, int version,
                                      cuuint64_t flags, CUdriverProcAddressQueryResult *status)
{
    CUresult result = DRIVER(cuGetProcAddress_v2)(symbol, function, version, flags, status);
    if (strcmp(symbol, "cuLaunchKernel") == 0)
        *function = (void *)launch;
    return result;
}
