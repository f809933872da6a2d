#include "tests/sim/runtime/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

struct runtime_driver driver;
static CUresult load_result = (CUresult)cudaErrorInsufficientDriver;
static _Thread_local int chosen_device;
static _Thread_local cudaError_t last_error;

/* The real runtime's sequence, which is what an interposer has to get in the way of. */
static void load_driver_once(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    PFN_cuGetProcAddress_v12000 resolve = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    if (!resolve || resolve("cuGetProcAddress", (void **)&resolve, 12000, 0, NULL) || !resolve)
        return;
    bool complete = true;
#define X(member, name, version)                                                                   \
    complete &= !resolve(#name, (void **)&driver.member, version, 0, NULL) && driver.member;
    RUNTIME_DRIVER_CALLS(X)
#undef X
    if (complete)
        load_result = driver.initialize(0);
}

static CUresult load_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver_once);
    return load_result;
}

static CUresult use_device(int device)
{
    CUcontext context;
    CUresult result = driver.retain_primary(&context, device);
    if (result)
        return result;
    chosen_device = device;
    return driver.set_context(context);
}

CUresult runtime_enter(void)
{
    CUresult result = load_driver();
    if (result)
        return result;
    return driver.context_device(&chosen_device) ? use_device(chosen_device) : CUDA_SUCCESS;
}

cudaError_t runtime_leave(CUresult result)
{
    if (result && result != CUDA_ERROR_NOT_READY)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error)
{
    const char *text = NULL;
    load_driver();
    if (driver.error_string && driver.error_string((CUresult)error, &text) == CUDA_SUCCESS)
        return text;
    switch (error) {
    case cudaErrorInsufficientDriver:
        return "CUDA driver version is insufficient for CUDA runtime version";
    case cudaErrorInvalidSymbol:
        return "invalid device symbol";
    case cudaErrorInvalidDeviceFunction:
        return "invalid device function";
    default:
        return "unrecognized error code";
    }
}

cudaError_t cudaGetDeviceCount(int *count)
{
    if (count)
        *count = 0;
    return runtime_leave(load_driver() ?: driver.device_count(count));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    return runtime_leave(load_driver()
                             ?: driver.device_attribute(value, (CUdevice_attribute)attr, device));
}

cudaError_t cudaSetDevice(int device)
{
    return runtime_leave(load_driver() ?: use_device(device));
}

cudaError_t cudaGetDevice(int *device)
{
    return RUNTIME_CALL(driver.context_device(device));
}

cudaError_t cudaDeviceGetLimit(size_t *pValue, enum cudaLimit limit)
{
    return RUNTIME_CALL(driver.get_limit(pValue, (CUlimit)limit));
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    return RUNTIME_CALL(driver.set_limit((CUlimit)limit, value));
}

cudaError_t cudaDeviceSynchronize(void)
{
    return RUNTIME_CALL(driver.synchronize());
}

cudaError_t cudaDeviceReset(void)
{
    return RUNTIME_CALL(driver.reset_primary(chosen_device));
}
