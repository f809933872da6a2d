/* What policies and the cache know of a GPU. */
#ifndef KTUNE_CUDA_GPU_H
#define KTUNE_CUDA_GPU_H

#include "policy/scope.h"
#include "preload/cuda/driver.h"

/* Fills both, and gives the text that decisions are kept under; or null. The caller frees it. */
char *gpu_describe(CUdevice device, const char *driver_path, CUuuid *uuid,
                   struct device_limits *limits);

#endif
