/* A library that stands in for the driver, as Nsight Compute's does. Its resolver gives a launch
 * function that no library exports. */
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define DRIVER(name) ((__typeof__(name) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

/* The parameters have the names that cuda.h gives them. */
#define PARAMETERS                                                                                 \
    CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,     \
        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,         \
        void **kernelParams, void **extra
#define ARGUMENTS                                                                                  \
    f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream,     \
        kernelParams, extra

static CUresult launch(PARAMETERS)
{
    return DRIVER(cuLaunchKernel)(ARGUMENTS);
}

EXPORTED CUresult cuLaunchKernel(PARAMETERS)
{
    return launch(ARGUMENTS);
}

EXPORTED CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion,
                                      cuuint64_t flags,
                                      CUdriverProcAddressQueryResult *symbolStatus)
{
    CUresult result = DRIVER(cuGetProcAddress_v2)(symbol, pfn, cudaVersion, flags, symbolStatus);
    if (strcmp(symbol, "cuLaunchKernel") == 0)
        *pfn = (void *)launch;
    return result;
}
