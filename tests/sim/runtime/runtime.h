/* The core of the stand-in for CUDA's runtime: its way to the driver, and each thread's state. */
#ifndef KTUNE_SIM_RUNTIME_H
#define KTUNE_SIM_RUNTIME_H

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <cuda.h>
#include <cudaTypedefs.h>

#define RUNTIME_EXPORT __attribute__((visibility("default")))

/* X(member, driver's name, version) */
// clang-format off
#define RUNTIME_DRIVER_CALLS(X) \
    X(initialize, cuInit, 2000) \
    X(error_string, cuGetErrorString, 6000) \
    X(device_count, cuDeviceGetCount, 2000) \
    X(device_attribute, cuDeviceGetAttribute, 2000) \
    X(retain_primary, cuDevicePrimaryCtxRetain, 7000) \
    X(reset_primary, cuDevicePrimaryCtxReset, 11000) \
    X(set_context, cuCtxSetCurrent, 4000) \
    X(context_device, cuCtxGetDevice, 2000) \
    X(get_limit, cuCtxGetLimit, 3010) \
    X(set_limit, cuCtxSetLimit, 3010) \
    X(synchronize, cuCtxSynchronize, 2000) \
    X(load_library, cuLibraryLoadData, 12000) \
    X(library_kernel, cuLibraryGetKernel, 12000) \
    X(library_global, cuLibraryGetGlobal, 12000) \
    X(kernel_function, cuKernelGetFunction, 12000) \
    X(set_function_attribute, cuFuncSetAttribute, 9000) \
    X(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
    X(launch, cuLaunchKernel, 4000) \
    X(launch_configured, cuLaunchKernelEx, 11060) \
    X(launch_cooperative, cuLaunchCooperativeKernel, 9000) \
    X(allocate, cuMemAlloc, 3020) \
    X(allocate_managed, cuMemAllocManaged, 6000) \
    X(allocate_pinned, cuMemHostAlloc, 2020) \
    X(free, cuMemFree, 3020) \
    X(free_pinned, cuMemFreeHost, 2000) \
    X(memory_info, cuMemGetInfo, 3020) \
    X(copy, cuMemcpy, 4000) \
    X(copy_async, cuMemcpyAsync, 4000) \
    X(fill, cuMemsetD8, 3020) \
    X(fill_async, cuMemsetD8Async, 3020) \
    X(create_stream, cuStreamCreate, 2000) \
    X(destroy_stream, cuStreamDestroy, 4000) \
    X(synchronize_stream, cuStreamSynchronize, 2000) \
    X(query_stream, cuStreamQuery, 2000) \
    X(wait_event, cuStreamWaitEvent, 3020) \
    X(begin_capture, cuStreamBeginCapture, 10010) \
    X(end_capture, cuStreamEndCapture, 10000) \
    X(instantiate_graph, cuGraphInstantiateWithFlags, 11040) \
    X(launch_graph, cuGraphLaunch, 10000) \
    X(destroy_graph, cuGraphDestroy, 10000) \
    X(destroy_graph_instance, cuGraphExecDestroy, 10000) \
    X(create_event, cuEventCreate, 2000) \
    X(destroy_event, cuEventDestroy, 4000) \
    X(record_event, cuEventRecord, 2000) \
    X(query_event, cuEventQuery, 2000) \
    X(synchronize_event, cuEventSynchronize, 2000) \
    X(elapsed_time, cuEventElapsedTime, 2000)
// clang-format on

extern struct runtime_driver {
#define X(member, name, version) PFN_##name##_v##version member;
    RUNTIME_DRIVER_CALLS(X)
#undef X
} driver;

/* Loads the driver on first use, and gives the thread a context unless it has a live one. */
CUresult runtime_enter(void);
/* Notes an error for cudaGetLastError. The driver's codes and the runtime's have equal values. */
cudaError_t runtime_leave(CUresult result);

#define RUNTIME_CALL(call) runtime_leave(runtime_enter() ?: (call))

#endif
