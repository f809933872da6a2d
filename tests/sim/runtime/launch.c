/* The runtime's launches, and what nvcc makes of <<<>>>. */
#include "tests/sim/runtime/registry.h"

enum {
    /* A launch's arguments may themselves launch kernels. */
    MAX_NESTING = 4,
};

static _Thread_local cudaLaunchConfig_t configurations[MAX_NESTING];
static _Thread_local unsigned nesting;

RUNTIME_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared,
                                                    cudaStream_t stream);
RUNTIME_EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                                      cudaStream_t *stream);
RUNTIME_EXPORT cudaError_t __cudaGetKernel(const void **kernel, const void *function);
RUNTIME_EXPORT cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block,
                                              void **arguments, size_t shared, cudaStream_t stream)
    __attribute__((alias("cudaLaunchKernel")));

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    if (nesting == MAX_NESTING)
        return runtime_leave(CUDA_ERROR_NOT_SUPPORTED);
    configurations[nesting++] = (cudaLaunchConfig_t){grid, block, shared, stream, NULL, 0};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream)
{
    if (!nesting)
        return cudaErrorMissingConfiguration;
    const cudaLaunchConfig_t *configuration = &configurations[--nesting];
    *grid = configuration->gridDim;
    *block = configuration->blockDim;
    *shared = configuration->dynamicSmemBytes;
    *stream = configuration->stream;
    return cudaSuccess;
}

/* The generated code only hands the result back, so the host function can stand for its kernel. */
cudaError_t __cudaGetKernel(const void **kernel, const void *function)
{
    *kernel = function;
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    CUfunction kernel;
    return RUNTIME_CALL(registry_kernel(&kernel, func)
                            ?: driver.launch(kernel, gridDim.x, gridDim.y, gridDim.z, blockDim.x,
                                             blockDim.y, blockDim.z, (unsigned)sharedMem, stream,
                                             args, NULL));
}

cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                        size_t sharedMem, cudaStream_t stream)
{
    CUfunction kernel;
    return RUNTIME_CALL(registry_kernel(&kernel, func)
                            ?: driver.launch_cooperative(kernel, gridDim.x, gridDim.y, gridDim.z,
                                                         blockDim.x, blockDim.y, blockDim.z,
                                                         (unsigned)sharedMem, stream, args));
}

_Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute),
               "attributes are passed on as they are");

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    if (!config)
        return runtime_leave(CUDA_ERROR_INVALID_VALUE);
    dim3 grid = config->gridDim, block = config->blockDim;
    CUlaunchConfig translated = {
        grid.x,
        grid.y,
        grid.z,
        block.x,
        block.y,
        block.z,
        .sharedMemBytes = (unsigned)config->dynamicSmemBytes,
        .hStream = config->stream,
        .attrs = (CUlaunchAttribute *)config->attrs,
        .numAttrs = config->numAttrs,
    };
    CUfunction kernel;
    return RUNTIME_CALL(registry_kernel(&kernel, func)
                            ?: driver.launch_configured(&translated, kernel, args, NULL));
}

static CUresult find_function(CUfunction *function, const void *host_function)
{
    return registry_kernel(function, host_function)
               ?: driver.kernel_function(function, (CUkernel)*function);
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    CUfunction function;
    return RUNTIME_CALL(
        find_function(&function, func)
            ?: driver.set_function_attribute(function, (CUfunction_attribute)attr, value));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize,
                                                                   unsigned flags)
{
    (void)flags;
    CUfunction function;
    return RUNTIME_CALL(find_function(&function, func)
                            ?: driver.occupancy(numBlocks, function, blockSize, dynamicSMemSize));
}
