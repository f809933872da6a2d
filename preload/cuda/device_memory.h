/* Device memory from the cuMemCreate family, whose calls never wait for running kernels and whose
 * memory can be handed to another process. */
#ifndef KTUNE_CUDA_DEVICE_MEMORY_H
#define KTUNE_CUDA_DEVICE_MEMORY_H

#include "preload/cuda/driver.h"

#include <stdint.h>

/* Starts with the device, the size in whole pages and, where the caller has reserved it, the
 * address. After a failure too, device_memory_release gives back whatever was taken. */
struct device_memory {
    CUdevice device;
    uint64_t size;
    CUdeviceptr address;
    CUmemGenericAllocationHandle handle;
    bool has_handle;
    bool reserved;
    bool mapped;
};

int device_memory_page_size(CUdevice device, uint64_t *size, struct error *error);
int device_memory_create(struct device_memory *memory, struct error *error);

/* Takes addresses alone, in which other mappings can then lie side by side. */
int device_memory_reserve(struct device_memory *memory, struct error *error);

/* Maps another process's memory. */
int device_memory_import(struct device_memory *memory, int descriptor, bool writable,
                         struct error *error);

/* Whether cuMemMap has mapped the address. */
bool device_memory_is_mapped(CUdeviceptr address);

/* Gives a second address to the chunk that is mapped there, which keeps it alive. */
int device_memory_map_again(struct device_memory *memory, CUdeviceptr chunk, struct error *error);

/* A descriptor, which keeps the memory alive until it is closed; or -1. */
int device_memory_export(const struct device_memory *memory, struct error *error);

/* False if the driver has kept something. Another call asks for the rest. */
bool device_memory_release(struct device_memory *memory);

#endif
