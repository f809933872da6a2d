/* Device memory from the cuMemCreate family, whose calls never wait for running kernels and whose
 * memory can be handed to another process. */
#ifndef KTUNE_COMMON_MAPPING_H
#define KTUNE_COMMON_MAPPING_H

#include "policy/rounding.h"
#include "preload/common/driver.h"

#include <stdint.h>

/* Starts with the device, the size in whole pages and, where the caller has reserved it, the
 * address. After a failure too, mapping_release gives back whatever was taken. */
struct mapping {
    CUdevice device;
    uint64_t size;
    CUdeviceptr address;
    CUmemGenericAllocationHandle handle;
    bool has_handle;
    bool reserved;
    bool mapped;
};

int mapping_page_size(CUdevice device, uint64_t *size, struct error *error);
int mapping_create(struct mapping *mapping, struct error *error);

/* Takes addresses alone, in which other mappings can then lie side by side. */
int mapping_reserve(struct mapping *mapping, struct error *error);

/* Maps another process's memory. */
int mapping_import(struct mapping *mapping, int descriptor, bool writable, struct error *error);

/* A descriptor, which keeps the memory alive until it is closed; or -1. */
int mapping_export(const struct mapping *mapping, struct error *error);

/* False if the driver has kept something. Another call asks for the rest. */
bool mapping_release(struct mapping *mapping);

#endif
