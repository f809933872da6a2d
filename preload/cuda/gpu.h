/* What policies and the cache know of a GPU. */
#ifndef KTUNE_CUDA_GPU_H
#define KTUNE_CUDA_GPU_H

#include "policy/scope.h"
#include "preload/cuda/driver.h"

/* Fills both, and gives the text that decisions are kept under; or null. The caller frees it. */
char *gpu_describe(CUdevice device, const char *driver_path, CUuuid *uuid,
                   struct device_limits *limits);

/* For wherever no sandbox can start. */
#define GPU_CAPTURE_ADVICE "run with KTUNE_MODE=capture, and afterwards `ktune tune`"

/* Null, or why a second process may not run trials there, and what to do instead. Without
 * `beside_application` the worker is the only process there, so exclusive-process mode will do. */
const char *gpu_obstacle(CUdevice device, bool beside_application);

#endif
