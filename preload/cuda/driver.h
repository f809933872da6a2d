/* The CUDA driver's functions, found at run time. Streams have their legacy meaning in all but the
 * _ptsz ones. */
#ifndef KTUNE_CUDA_DRIVER_H
#define KTUNE_CUDA_DRIVER_H

#include "policy/base/error.h"

#include <cudaTypedefs.h>
#include <stdbool.h>

#define DRIVER_SONAME "libcuda.so.1"

/* X(member, exported symbol, type, required). The library stands in for each of these. */
#define DRIVER_HOOKED(X)                                                                           \
    X(get_proc_address, "cuGetProcAddress", PFN_cuGetProcAddress_v11030, false)                    \
    X(get_proc_address_v2, "cuGetProcAddress_v2", PFN_cuGetProcAddress_v12000, false)              \
    X(launch_kernel, "cuLaunchKernel", PFN_cuLaunchKernel_v4000, true)                             \
    X(launch_kernel_ptsz, "cuLaunchKernel_ptsz", PFN_cuLaunchKernel_v7000_ptsz, true)              \
    X(launch_ex, "cuLaunchKernelEx", PFN_cuLaunchKernelEx_v11060, true)                            \
    X(launch_ex_ptsz, "cuLaunchKernelEx_ptsz", PFN_cuLaunchKernelEx_v11060_ptsz, true)             \
    X(launch_cooperative, "cuLaunchCooperativeKernel", PFN_cuLaunchCooperativeKernel_v9000, true)  \
    X(launch_cooperative_ptsz, "cuLaunchCooperativeKernel_ptsz",                                   \
      PFN_cuLaunchCooperativeKernel_v9000_ptsz, true)                                              \
    X(module_load, "cuModuleLoad", PFN_cuModuleLoad_v2000, true)                                   \
    X(module_load_data, "cuModuleLoadData", PFN_cuModuleLoadData_v2000, true)                      \
    X(module_load_data_ex, "cuModuleLoadDataEx", PFN_cuModuleLoadDataEx_v2010, true)               \
    X(module_load_fat_binary, "cuModuleLoadFatBinary", PFN_cuModuleLoadFatBinary_v2000, true)      \
    X(module_unload, "cuModuleUnload", PFN_cuModuleUnload_v2000, true)                             \
    X(module_get_global, "cuModuleGetGlobal_v2", PFN_cuModuleGetGlobal_v3020, true)                \
    X(library_load_data, "cuLibraryLoadData", PFN_cuLibraryLoadData_v12000, true)                  \
    X(library_load_from_file, "cuLibraryLoadFromFile", PFN_cuLibraryLoadFromFile_v12000, true)     \
    X(library_unload, "cuLibraryUnload", PFN_cuLibraryUnload_v12000, true)                         \
    X(library_get_module, "cuLibraryGetModule", PFN_cuLibraryGetModule_v12000, true)               \
    X(library_get_global, "cuLibraryGetGlobal", PFN_cuLibraryGetGlobal_v12000, true)               \
    X(library_get_managed, "cuLibraryGetManaged", PFN_cuLibraryGetManaged_v12000, true)            \
    X(kernel_get_function, "cuKernelGetFunction", PFN_cuKernelGetFunction_v12000, true)            \
    X(memory_allocate, "cuMemAlloc_v2", PFN_cuMemAlloc_v3020, true)                                \
    X(memory_allocate_pitched, "cuMemAllocPitch_v2", PFN_cuMemAllocPitch_v3020, false)             \
    X(memory_allocate_async, "cuMemAllocAsync", PFN_cuMemAllocAsync_v11020, false)                 \
    X(memory_allocate_async_ptsz, "cuMemAllocAsync_ptsz", PFN_cuMemAllocAsync_v11020_ptsz, false)  \
    X(pool_allocate, "cuMemAllocFromPoolAsync", PFN_cuMemAllocFromPoolAsync_v11020, false)         \
    X(pool_allocate_ptsz, "cuMemAllocFromPoolAsync_ptsz", PFN_cuMemAllocFromPoolAsync_v11020_ptsz, \
      false)                                                                                       \
    X(memory_create, "cuMemCreate", PFN_cuMemCreate_v10020, true)                                  \
    X(memory_unmap, "cuMemUnmap", PFN_cuMemUnmap_v10020, true)                                     \
    X(memory_free, "cuMemFree_v2", PFN_cuMemFree_v3020, true)                                      \
    X(memory_free_async, "cuMemFreeAsync", PFN_cuMemFreeAsync_v11020, false)                       \
    X(memory_free_async_ptsz, "cuMemFreeAsync_ptsz", PFN_cuMemFreeAsync_v11020_ptsz, false)        \
    X(host_free, "cuMemFreeHost", PFN_cuMemFreeHost_v2000, false)                                  \
    X(host_unregister, "cuMemHostUnregister", PFN_cuMemHostUnregister_v4000, false)                \
    X(ipc_close, "cuIpcCloseMemHandle", PFN_cuIpcCloseMemHandle_v4010, false)                      \
    X(capture_begin_v1, "cuStreamBeginCapture", driver_begin_capture_v1, false)                    \
    X(capture_begin_v1_ptsz, "cuStreamBeginCapture_ptsz", driver_begin_capture_v1, false)          \
    X(capture_begin, "cuStreamBeginCapture_v2", PFN_cuStreamBeginCapture_v10010, false)            \
    X(capture_begin_ptsz, "cuStreamBeginCapture_v2_ptsz", PFN_cuStreamBeginCapture_v10010, false)  \
    X(capture_into, "cuStreamBeginCaptureToGraph", PFN_cuStreamBeginCaptureToGraph_v12030, false)  \
    X(capture_into_ptsz, "cuStreamBeginCaptureToGraph_ptsz",                                       \
      PFN_cuStreamBeginCaptureToGraph_v12030, false)                                               \
    X(capture_end, "cuStreamEndCapture", PFN_cuStreamEndCapture_v10000, false)                     \
    X(capture_end_ptsz, "cuStreamEndCapture_ptsz", PFN_cuStreamEndCapture_v10000, false)           \
    X(graph_launch, "cuGraphLaunch", PFN_cuGraphLaunch_v10000, false)                              \
    X(graph_launch_ptsz, "cuGraphLaunch_ptsz", PFN_cuGraphLaunch_v10000, false)                    \
    X(graph_instantiate_v1, "cuGraphInstantiate", driver_instantiate_with_log, false)              \
    X(graph_instantiate_v2, "cuGraphInstantiate_v2", driver_instantiate_with_log, false)           \
    X(graph_instantiate, "cuGraphInstantiateWithFlags", PFN_cuGraphInstantiateWithFlags_v11040,    \
      false)                                                                                       \
    X(graph_instantiate_with, "cuGraphInstantiateWithParams",                                      \
      PFN_cuGraphInstantiateWithParams_v12000, false)                                              \
    X(graph_instantiate_with_ptsz, "cuGraphInstantiateWithParams_ptsz",                            \
      PFN_cuGraphInstantiateWithParams_v12000, false)                                              \
    X(exec_destroy, "cuGraphExecDestroy", PFN_cuGraphExecDestroy_v10000, false)                    \
    X(exec_update_v1, "cuGraphExecUpdate", PFN_cuGraphExecUpdate_v10020, false)                    \
    X(exec_update, "cuGraphExecUpdate_v2", PFN_cuGraphExecUpdate_v12000, false)                    \
    X(exec_enable_node, "cuGraphNodeSetEnabled", PFN_cuGraphNodeSetEnabled_v11060, false)          \
    X(exec_set_node, "cuGraphExecNodeSetParams", PFN_cuGraphExecNodeSetParams_v12020, false)       \
    X(exec_set_kernel_v1, "cuGraphExecKernelNodeSetParams",                                        \
      PFN_cuGraphExecKernelNodeSetParams_v10010, false)                                            \
    X(exec_set_kernel, "cuGraphExecKernelNodeSetParams_v2",                                        \
      PFN_cuGraphExecKernelNodeSetParams_v12000, false)                                            \
    X(exec_set_copy, "cuGraphExecMemcpyNodeSetParams", PFN_cuGraphExecMemcpyNodeSetParams_v10020,  \
      false)                                                                                       \
    X(exec_set_fill, "cuGraphExecMemsetNodeSetParams", PFN_cuGraphExecMemsetNodeSetParams_v10020,  \
      false)                                                                                       \
    X(exec_set_host, "cuGraphExecHostNodeSetParams", PFN_cuGraphExecHostNodeSetParams_v10020,      \
      false)                                                                                       \
    X(exec_set_child, "cuGraphExecChildGraphNodeSetParams",                                        \
      PFN_cuGraphExecChildGraphNodeSetParams_v11010, false)                                        \
    X(exec_set_record, "cuGraphExecEventRecordNodeSetEvent",                                       \
      PFN_cuGraphExecEventRecordNodeSetEvent_v11010, false)                                        \
    X(exec_set_wait, "cuGraphExecEventWaitNodeSetEvent",                                           \
      PFN_cuGraphExecEventWaitNodeSetEvent_v11010, false)                                          \
    X(exec_set_operations, "cuGraphExecBatchMemOpNodeSetParams",                                   \
      PFN_cuGraphExecBatchMemOpNodeSetParams_v11070, false)                                        \
    X(exec_set_semaphore_signal, "cuGraphExecExternalSemaphoresSignalNodeSetParams",               \
      PFN_cuGraphExecExternalSemaphoresSignalNodeSetParams_v11020, false)                          \
    X(exec_set_semaphore_wait, "cuGraphExecExternalSemaphoresWaitNodeSetParams",                   \
      PFN_cuGraphExecExternalSemaphoresWaitNodeSetParams_v11020, false)                            \
    X(wait_32_v1, "cuStreamWaitValue32", PFN_cuStreamWaitValue32_v8000, false)                     \
    X(wait_32_v1_ptsz, "cuStreamWaitValue32_ptsz", PFN_cuStreamWaitValue32_v8000, false)           \
    X(wait_64_v1, "cuStreamWaitValue64", PFN_cuStreamWaitValue64_v9000, false)                     \
    X(wait_64_v1_ptsz, "cuStreamWaitValue64_ptsz", PFN_cuStreamWaitValue64_v9000, false)           \
    X(wait_32, "cuStreamWaitValue32_v2", PFN_cuStreamWaitValue32_v11070, false)                    \
    X(wait_32_ptsz, "cuStreamWaitValue32_v2_ptsz", PFN_cuStreamWaitValue32_v11070, false)          \
    X(wait_64, "cuStreamWaitValue64_v2", PFN_cuStreamWaitValue64_v11070, false)                    \
    X(wait_64_ptsz, "cuStreamWaitValue64_v2_ptsz", PFN_cuStreamWaitValue64_v11070, false)          \
    X(texture_create, "cuTexObjectCreate", PFN_cuTexObjectCreate_v5000, false)                     \
    X(surface_create, "cuSurfObjectCreate", PFN_cuSurfObjectCreate_v5000, false)                   \
    X(array_create, "cuArrayCreate_v2", PFN_cuArrayCreate_v3020, false)                            \
    X(array_create_3d, "cuArray3DCreate_v2", PFN_cuArray3DCreate_v3020, false)                     \
    X(mipmapped_array_create, "cuMipmappedArrayCreate", PFN_cuMipmappedArrayCreate_v5000, false)   \
    X(context_set_limit, "cuCtxSetLimit", PFN_cuCtxSetLimit_v3010, true)                           \
    X(context_create_v2, "cuCtxCreate_v2", PFN_cuCtxCreate_v3020, false)                           \
    X(context_create_v3, "cuCtxCreate_v3", PFN_cuCtxCreate_v11040, false)                          \
    X(context_create_v4, "cuCtxCreate_v4", driver_context_create_v4, false)                        \
    X(primary_retain, "cuDevicePrimaryCtxRetain", PFN_cuDevicePrimaryCtxRetain_v7000, true)        \
    X(green_destroy, "cuGreenCtxDestroy", PFN_cuGreenCtxDestroy_v12040, false)                     \
    X(context_detach, "cuCtxDetach", PFN_cuCtxDetach_v2000, false)                                 \
    X(context_destroy_v1, "cuCtxDestroy", PFN_cuCtxDestroy_v4000, false)                           \
    X(context_destroy, "cuCtxDestroy_v2", PFN_cuCtxDestroy_v4000, true)                            \
    X(primary_release_v1, "cuDevicePrimaryCtxRelease", PFN_cuDevicePrimaryCtxRelease_v11000,       \
      false)                                                                                       \
    X(primary_release, "cuDevicePrimaryCtxRelease_v2", PFN_cuDevicePrimaryCtxRelease_v11000, true) \
    X(primary_reset_v1, "cuDevicePrimaryCtxReset", PFN_cuDevicePrimaryCtxReset_v11000, false)      \
    X(primary_reset, "cuDevicePrimaryCtxReset_v2", PFN_cuDevicePrimaryCtxReset_v11000, true)

/* The toolkit keeps these types to itself. */
typedef CUresult (*driver_begin_capture_v1)(CUstream stream);
typedef CUresult (*driver_instantiate_with_log)(CUgraphExec *handle, CUgraph graph,
                                                CUgraphNode *failed, char *log, size_t size);

/* Toolkits before 12.5 lack these types. */
struct CUctxCreateParams_st;
typedef CUresult (*driver_context_create_v4)(CUcontext *context,
                                             struct CUctxCreateParams_st *parameters,
                                             unsigned flags, CUdevice device);
typedef CUresult (*driver_kernel_get_library)(CUlibrary *library, CUkernel kernel);
typedef CUresult (*driver_context_record_event)(CUcontext context, CUevent event);

#define DRIVER_FUNCTIONS(X)                                                                        \
    DRIVER_HOOKED(X)                                                                               \
    X(init, "cuInit", PFN_cuInit_v2000, true)                                                      \
    X(get_version, "cuDriverGetVersion", PFN_cuDriverGetVersion_v2020, true)                       \
    X(get_error_name, "cuGetErrorName", PFN_cuGetErrorName_v6000, true)                            \
    X(device_get, "cuDeviceGet", PFN_cuDeviceGet_v2000, true)                                      \
    X(device_get_count, "cuDeviceGetCount", PFN_cuDeviceGetCount_v2000, true)                      \
    X(device_get_name, "cuDeviceGetName", PFN_cuDeviceGetName_v2000, true)                         \
    X(device_get_uuid, "cuDeviceGetUuid_v2", PFN_cuDeviceGetUuid_v11040, true)                     \
    X(device_get_attribute, "cuDeviceGetAttribute", PFN_cuDeviceGetAttribute_v2000, true)          \
    X(primary_get_state, "cuDevicePrimaryCtxGetState", PFN_cuDevicePrimaryCtxGetState_v7000, true) \
    X(context_get_current, "cuCtxGetCurrent", PFN_cuCtxGetCurrent_v4000, true)                     \
    X(context_push, "cuCtxPushCurrent_v2", PFN_cuCtxPushCurrent_v4000, true)                       \
    X(context_pop, "cuCtxPopCurrent_v2", PFN_cuCtxPopCurrent_v4000, true)                          \
    X(context_get_device, "cuCtxGetDevice", PFN_cuCtxGetDevice_v2000, true)                        \
    X(context_from_green, "cuCtxFromGreenCtx", PFN_cuCtxFromGreenCtx_v12040, false)                \
    X(context_record_event, "cuCtxRecordEvent", driver_context_record_event, false)                \
    X(context_get_limit, "cuCtxGetLimit", PFN_cuCtxGetLimit_v3010, true)                           \
    X(module_get_function, "cuModuleGetFunction", PFN_cuModuleGetFunction_v2000, true)             \
    X(module_count_functions, "cuModuleGetFunctionCount", PFN_cuModuleGetFunctionCount_v12040,     \
      true)                                                                                        \
    X(module_list_functions, "cuModuleEnumerateFunctions", PFN_cuModuleEnumerateFunctions_v12040,  \
      true)                                                                                        \
    X(library_get_kernel, "cuLibraryGetKernel", PFN_cuLibraryGetKernel_v12000, true)               \
    X(kernel_get_name, "cuKernelGetName", PFN_cuKernelGetName_v12030, true)                        \
    X(kernel_get_param_info, "cuKernelGetParamInfo", PFN_cuKernelGetParamInfo_v12040, true)        \
    X(kernel_get_library, "cuKernelGetLibrary", driver_kernel_get_library, false)                  \
    X(function_get_name, "cuFuncGetName", PFN_cuFuncGetName_v12030, true)                          \
    X(function_get_param_info, "cuFuncGetParamInfo", PFN_cuFuncGetParamInfo_v12040, true)          \
    X(function_get_module, "cuFuncGetModule", PFN_cuFuncGetModule_v11000, true)                    \
    X(function_get_attribute, "cuFuncGetAttribute", PFN_cuFuncGetAttribute_v2020, true)            \
    X(function_set_attribute, "cuFuncSetAttribute", PFN_cuFuncSetAttribute_v9000, true)            \
    X(function_is_loaded, "cuFuncIsLoaded", PFN_cuFuncIsLoaded_v12040, true)                       \
    X(function_load, "cuFuncLoad", PFN_cuFuncLoad_v12040, true)                                    \
    X(occupancy, "cuOccupancyMaxActiveBlocksPerMultiprocessor",                                    \
      PFN_cuOccupancyMaxActiveBlocksPerMultiprocessor_v6050, true)                                 \
    X(host_allocate, "cuMemHostAlloc", PFN_cuMemHostAlloc_v2020, true)                             \
    X(memory_get_info, "cuMemGetInfo_v2", PFN_cuMemGetInfo_v3020, true)                            \
    X(memory_get_range, "cuMemGetAddressRange_v2", PFN_cuMemGetAddressRange_v3020, true)           \
    X(pointer_get_attribute, "cuPointerGetAttribute", PFN_cuPointerGetAttribute_v4000, true)       \
    X(memory_granularity, "cuMemGetAllocationGranularity",                                         \
      PFN_cuMemGetAllocationGranularity_v10020, true)                                              \
    X(memory_release, "cuMemRelease", PFN_cuMemRelease_v10020, true)                               \
    X(memory_map, "cuMemMap", PFN_cuMemMap_v10020, true)                                           \
    X(memory_set_access, "cuMemSetAccess", PFN_cuMemSetAccess_v10020, true)                        \
    X(memory_export, "cuMemExportToShareableHandle", PFN_cuMemExportToShareableHandle_v10020,      \
      true)                                                                                        \
    X(memory_import, "cuMemImportFromShareableHandle", PFN_cuMemImportFromShareableHandle_v10020,  \
      true)                                                                                        \
    X(memory_retain, "cuMemRetainAllocationHandle", PFN_cuMemRetainAllocationHandle_v11000, true)  \
    X(memory_get_properties, "cuMemGetAllocationPropertiesFromHandle",                             \
      PFN_cuMemGetAllocationPropertiesFromHandle_v10020, true)                                     \
    X(address_reserve, "cuMemAddressReserve", PFN_cuMemAddressReserve_v10020, true)                \
    X(address_free, "cuMemAddressFree", PFN_cuMemAddressFree_v10020, true)                         \
    X(copy, "cuMemcpyAsync", PFN_cuMemcpyAsync_v4000, true)                                        \
    X(copy_to_host, "cuMemcpyDtoHAsync_v2", PFN_cuMemcpyDtoHAsync_v3020, true)                     \
    X(fill, "cuMemsetD8Async", PFN_cuMemsetD8Async_v3020, true)                                    \
    X(stream_create, "cuStreamCreate", PFN_cuStreamCreate_v2000, true)                             \
    X(stream_destroy, "cuStreamDestroy_v2", PFN_cuStreamDestroy_v4000, true)                       \
    X(stream_synchronize, "cuStreamSynchronize", PFN_cuStreamSynchronize_v2000, true)              \
    X(stream_wait_event, "cuStreamWaitEvent", PFN_cuStreamWaitEvent_v3020, true)                   \
    X(stream_query, "cuStreamQuery", PFN_cuStreamQuery_v2000, true)                                \
    X(stream_get_context, "cuStreamGetCtx", PFN_cuStreamGetCtx_v9020, true)                        \
    X(stream_is_capturing, "cuStreamIsCapturing", PFN_cuStreamIsCapturing_v10000, true)            \
    X(stream_get_id, "cuStreamGetId", PFN_cuStreamGetId_v12000, false)                             \
    X(graph_clone, "cuGraphClone", PFN_cuGraphClone_v10000, false)                                 \
    X(graph_destroy, "cuGraphDestroy", PFN_cuGraphDestroy_v10000, false)                           \
    X(graph_get_nodes, "cuGraphGetNodes", PFN_cuGraphGetNodes_v10000, false)                       \
    X(graph_add_node, "cuGraphAddNode_v2", PFN_cuGraphAddNode_v12030, false)                       \
    X(graph_add_kernel, "cuGraphAddKernelNode_v2", PFN_cuGraphAddKernelNode_v12000, false)         \
    X(graph_add_edges, "cuGraphAddDependencies_v2", PFN_cuGraphAddDependencies_v12030, false)      \
    X(graph_remove_edges, "cuGraphRemoveDependencies_v2", PFN_cuGraphRemoveDependencies_v12030,    \
      false)                                                                                       \
    X(node_destroy, "cuGraphDestroyNode", PFN_cuGraphDestroyNode_v10000, false)                    \
    X(node_find_in_clone, "cuGraphNodeFindInClone", PFN_cuGraphNodeFindInClone_v10000, false)      \
    X(node_get_type, "cuGraphNodeGetType", PFN_cuGraphNodeGetType_v10000, false)                   \
    X(node_get_child, "cuGraphChildGraphNodeGetGraph", PFN_cuGraphChildGraphNodeGetGraph_v10000,   \
      false)                                                                                       \
    X(node_get_dependencies, "cuGraphNodeGetDependencies_v2",                                      \
      PFN_cuGraphNodeGetDependencies_v12030, false)                                                \
    X(node_get_dependents, "cuGraphNodeGetDependentNodes_v2",                                      \
      PFN_cuGraphNodeGetDependentNodes_v12030, false)                                              \
    X(node_get_kernel, "cuGraphKernelNodeGetParams_v2", PFN_cuGraphKernelNodeGetParams_v12000,     \
      false)                                                                                       \
    X(node_get_attribute, "cuGraphKernelNodeGetAttribute",                                         \
      PFN_cuGraphKernelNodeGetAttribute_v11000, false)                                             \
    X(node_set, "cuGraphNodeSetParams", PFN_cuGraphNodeSetParams_v12020, false)                    \
    X(node_set_kernel, "cuGraphKernelNodeSetParams_v2", PFN_cuGraphKernelNodeSetParams_v12000,     \
      false)                                                                                       \
    X(node_set_attribute, "cuGraphKernelNodeSetAttribute",                                         \
      PFN_cuGraphKernelNodeSetAttribute_v11000, false)                                             \
    X(user_object_create, "cuUserObjectCreate", PFN_cuUserObjectCreate_v11030, false)              \
    X(user_object_release, "cuUserObjectRelease", PFN_cuUserObjectRelease_v11030, false)           \
    X(graph_retain_user_object, "cuGraphRetainUserObject", PFN_cuGraphRetainUserObject_v11030,     \
      false)                                                                                       \
    X(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode",                                  \
      PFN_cuThreadExchangeStreamCaptureMode_v10010, true)                                          \
    X(event_create, "cuEventCreate", PFN_cuEventCreate_v2000, true)                                \
    X(event_destroy, "cuEventDestroy_v2", PFN_cuEventDestroy_v4000, true)                          \
    X(event_record, "cuEventRecord", PFN_cuEventRecord_v2000, true)                                \
    X(event_query, "cuEventQuery", PFN_cuEventQuery_v2000, true)                                   \
    X(event_elapsed, "cuEventElapsedTime", PFN_cuEventElapsedTime_v2000, true)

struct driver {
#define DRIVER_MEMBER(member, symbol, type, required) type member;
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
#undef DRIVER_MEMBER
    const char *missing; /* A required symbol that this driver lacks, or null. */
};

/* The driver's own functions. Filled once, before any use. */
extern struct driver driver;

typedef void *driver_lookup(void *handle, const char *symbol);
void driver_fill(struct driver *table, void *handle, driver_lookup *lookup);

/* "CUDA_ERROR_OUT_OF_MEMORY" */
const char *driver_result_name(CUresult result);

/* 0 for success; else -1, with "cannot ACTION: NAME". */
static inline int driver_check(CUresult result, const char *action, struct error *error)
{
    if (result == CUDA_SUCCESS)
        return 0;
    error->code = (int)result;
    return error_set(error, "cannot %s: %s", action, driver_result_name(result));
}

/* Both give 0 where the driver does not answer. */
int driver_device_attribute(CUdevice device, CUdevice_attribute attribute);
int driver_function_attribute(CUfunction function, CUfunction_attribute attribute);

/* Both fill `driver` from that file, or else from the system's. Only the second initialises it,
 * after which the process may not fork. */
int driver_open(const char *path, struct error *error);
int driver_start(const char *path, struct error *error);

#endif
