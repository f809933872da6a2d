/* The driver's functions, as the application reached them. */
#ifndef KTUNE_TESTS_CUDA_TABLE_H
#define KTUNE_TESTS_CUDA_TABLE_H

#include <cuda.h>
#include <stdbool.h>

/* cuda.h declares these only in place of the plain ones. */
extern __typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;
extern __typeof__(cuLaunchKernelEx) cuLaunchKernelEx_ptsz;
extern __typeof__(cuLaunchCooperativeKernel) cuLaunchCooperativeKernel_ptsz;

// clang-format off
/* Those that ktune has to see, on whichever route. */
#define CUDA_ROUTED(X) \
    X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuLaunchCooperativeKernel) X(cuLaunchKernel_ptsz) \
    X(cuLaunchKernelEx_ptsz) X(cuLaunchCooperativeKernel_ptsz) X(cuModuleLoadData) \
    X(cuModuleUnload) X(cuModuleGetGlobal) X(cuLibraryLoadFromFile) X(cuLibraryUnload) \
    X(cuCtxDestroy) X(cuDevicePrimaryCtxReset) X(cuDevicePrimaryCtxRelease) X(cuMemUnmap) \
    X(cuTexObjectCreate) X(cuSurfObjectCreate) X(cuMemAlloc) X(cuMemCreate) \
    X(cuMemAllocPitch) X(cuMemAllocAsync) X(cuMemAllocFromPoolAsync) X(cuMemFree) \
    X(cuMemFreeAsync) X(cuModuleLoadDataEx) X(cuArrayCreate) X(cuArray3DCreate) \
    X(cuMipmappedArrayCreate) X(cuCtxSetLimit) X(cuDevicePrimaryCtxRetain)

/* Those that a driver before CUDA 12.4 lacks, at least in this toolkit's version. */
#define CUDA_RECENT(X) \
    X(cuFuncLoad) X(cuDeviceGetDevResource) X(cuDevResourceGenerateDesc) X(cuGreenCtxCreate) \
    X(cuCtxFromGreenCtx) X(cuGreenCtxDestroy) X(cuCtxCreate)

#define CUDA_FUNCTIONS(X) CUDA_RECENT(X) CUDA_ESTABLISHED(X)

#define CUDA_ESTABLISHED(X) CUDA_ROUTED(X) \
    X(cuInit) X(cuDeviceGetName) X(cuCtxSetCurrent) \
    X(cuModuleGetFunction) X(cuLibraryGetKernel) X(cuKernelGetFunction) \
    X(cuMemGetInfo) X(cuMemHostAlloc) \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemsetD32Async) X(cuStreamCreate) \
    X(cuStreamSynchronize) X(cuStreamWaitValue32) X(cuStreamBeginCapture) X(cuStreamEndCapture) \
    X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuMemAddressReserve) \
    X(cuMemMap) X(cuMemSetAccess) X(cuMemAllocManaged) X(cuMemHostRegister) \
    X(cuMemGetAddressRange) X(cuFuncSetAttribute) X(cuGraphDestroy) X(cuGraphExecDestroy) \
    X(cuStreamDestroy)
// clang-format on

struct cuda_table {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name.
#define CUDA_MEMBER(name) __typeof__(name) *name;
    CUDA_FUNCTIONS(CUDA_MEMBER)
#undef CUDA_MEMBER
};

extern struct cuda_table cuda;

/* False without a driver. linked.c and unlinked.c each define it, for a program of their own. */
bool cuda_table_fill(void);

#endif
