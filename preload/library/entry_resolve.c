/* The two forms of cuGetProcAddress, through which NVIDIA's runtime finds everything else. */
#include "preload/library/hooks.h"

CUresult hook_get_proc_address(const char *symbol, void **function, int version, cuuint64_t flags)
{
    CUresult result = HOOKS_FORWARD(get_proc_address, symbol, function, version, flags);
    if (result == CUDA_SUCCESS && function)
        *function = hooks_substitute(*function, __builtin_return_address(0));
    return result;
}

CUresult hook_get_proc_address_v2(const char *symbol, void **function, int version,
                                  cuuint64_t flags, CUdriverProcAddressQueryResult *status)
{
    CUresult result = HOOKS_FORWARD(get_proc_address_v2, symbol, function, version, flags, status);
    if (result == CUDA_SUCCESS && function)
        *function = hooks_substitute(*function, __builtin_return_address(0));
    return result;
}
