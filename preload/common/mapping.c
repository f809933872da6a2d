#include "preload/common/mapping.h"

#include <fcntl.h>

#define HANDLE_TYPE CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

static CUmemAllocationProp properties_of(CUdevice device)
{
    return (CUmemAllocationProp){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = HANDLE_TYPE,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
    };
}

int mapping_page_size(CUdevice device, uint64_t *size, struct error *error)
{
    CUmemAllocationProp properties = properties_of(device);
    size_t granularity = 0;
    CUresult result =
        driver.memory_granularity(&granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    *size = granularity;
    return driver_check(result, "share this GPU's memory with a second process", error);
}

int mapping_reserve(struct mapping *mapping, struct error *error)
{
    CUresult result = driver.address_reserve(&mapping->address, mapping->size, 0, 0, 0);
    mapping->reserved = result == CUDA_SUCCESS;
    return driver_check(result, "reserve GPU addresses", error);
}

static int map(struct mapping *mapping, CUmemAccess_flags flags, struct error *error)
{
    mapping->has_handle = true;
    if (!mapping->address && mapping_reserve(mapping, error) < 0)
        return -1;
    if (driver_check(driver.memory_map(mapping->address, mapping->size, 0, mapping->handle, 0),
                     "map GPU memory", error) < 0)
        return -1;
    mapping->mapped = true;
    CUmemAccessDesc access = {.location = properties_of(mapping->device).location, .flags = flags};
    return driver_check(driver.memory_set_access(mapping->address, mapping->size, &access, 1),
                        "get access to GPU memory", error);
}

int mapping_create(struct mapping *mapping, struct error *error)
{
    CUmemAllocationProp properties = properties_of(mapping->device);
    if (driver_check(driver.memory_create(&mapping->handle, mapping->size, &properties, 0),
                     "allocate GPU memory", error) < 0)
        return -1;
    return map(mapping, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, error);
}

int mapping_import(struct mapping *mapping, int descriptor, bool writable, struct error *error)
{
    void *shared = (void *)(intptr_t)descriptor;
    if (driver_check(driver.memory_import(&mapping->handle, shared, HANDLE_TYPE),
                     "import the snapshot", error) < 0)
        return -1;
    return map(mapping,
               writable ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ,
               error);
}

int mapping_export(const struct mapping *mapping, struct error *error)
{
    int descriptor;
    if (driver_check(driver.memory_export(&descriptor, mapping->handle, HANDLE_TYPE, 0),
                     "export the snapshot", error) < 0)
        return -1;
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    return descriptor;
}

bool mapping_release(struct mapping *mapping)
{
    if (mapping->mapped)
        mapping->mapped = driver.memory_unmap(mapping->address, mapping->size) != CUDA_SUCCESS;
    if (mapping->reserved && !mapping->mapped)
        mapping->reserved = driver.address_free(mapping->address, mapping->size) != CUDA_SUCCESS;
    if (mapping->has_handle)
        mapping->has_handle = driver.memory_release(mapping->handle) != CUDA_SUCCESS;
    return !mapping->mapped && !mapping->reserved && !mapping->has_handle;
}
