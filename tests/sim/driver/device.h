/* The simulated GPUs: their limits, their free memory and their sticky error. */
#ifndef KTUNE_SIM_DEVICE_H
#define KTUNE_SIM_DEVICE_H

#include <cuda.h>
#include <stdbool.h>

enum {
    SIM_MAX_DEVICES = 8,
    SIM_SM_COUNT = 132,
    SIM_MAX_BLOCK_THREADS = 1024,
    SIM_MAX_BLOCK_Z = 64,
    SIM_MAX_GRID_YZ = 65535,
    SIM_SM_THREADS = 2048,
    SIM_SM_BLOCKS = 32,
    SIM_DEFAULT_SHARED = 48 << 10,
    SIM_MAX_SHARED = 227 << 10,
    SIM_RESERVED_SHARED = 1 << 10,
    SIM_SM_SHARED = SIM_MAX_SHARED + SIM_RESERVED_SHARED,
};

/* Applies CUDA_VISIBLE_DEVICES, and gives the number of devices left. */
int sim_device_discover(void);
bool sim_device_exists(CUdevice device);

/* False if the device has not that much free. */
bool sim_device_charge(CUdevice device, size_t bytes);
void sim_device_refund(CUdevice device, size_t bytes);

/* A fault reaches every context that the process has, or will have, on the device. */
CUresult sim_device_error(CUdevice device);
void sim_device_set_error(CUdevice device, CUresult error);

#endif
