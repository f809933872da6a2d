/* Another preloaded library, which finds what it wraps by RTLD_NEXT. Were that looked up on
 * libktune.so's behalf, each wrapper would find itself. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED pid_t getsid(pid_t pid)
{
    printf("wrapped ");
    return ((__typeof__(getsid) *)dlsym(RTLD_NEXT, "getsid"))(pid);
}

EXPORTED CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    printf("wrapped ");
    return ((__typeof__(cuModuleLoadData) *)dlsym(RTLD_NEXT, "cuModuleLoadData"))(module, image);
}
