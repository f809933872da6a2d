#include "preload/cuda/device_memory.h"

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

int device_memory_page_size(CUdevice device, uint64_t *size, struct error *error)
{
    CUmemAllocationProp properties = properties_of(device);
    size_t granularity = 0;
    CUresult result =
        driver.memory_granularity(&granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    *size = granularity;
    return driver_check(result, "share this GPU's memory with a second process", error);
}

int device_memory_reserve(struct device_memory *memory, struct error *error)
{
    CUresult result = driver.address_reserve(&memory->address, memory->size, 0, 0, 0);
    memory->reserved = result == CUDA_SUCCESS;
    return driver_check(result, "reserve GPU addresses", error);
}

static int map(struct device_memory *memory, CUmemAccess_flags flags, struct error *error)
{
    memory->has_handle = true;
    if (!memory->address && device_memory_reserve(memory, error) < 0)
        return -1;
    if (driver_check(driver.memory_map(memory->address, memory->size, 0, memory->handle, 0),
                     "map GPU memory", error) < 0)
        return -1;
    memory->mapped = true;
    CUmemAccessDesc access = {.location = properties_of(memory->device).location, .flags = flags};
    return driver_check(driver.memory_set_access(memory->address, memory->size, &access, 1),
                        "get access to GPU memory", error);
}

int device_memory_create(struct device_memory *memory, struct error *error)
{
    CUmemAllocationProp properties = properties_of(memory->device);
    if (driver_check(driver.memory_create(&memory->handle, memory->size, &properties, 0),
                     "allocate GPU memory", error) < 0)
        return -1;
    return map(memory, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, error);
}

int device_memory_import(struct device_memory *memory, int descriptor, bool writable,
                         struct error *error)
{
    void *shared = (void *)(intptr_t)descriptor;
    if (driver_check(driver.memory_import(&memory->handle, shared, HANDLE_TYPE),
                     "import the snapshot", error) < 0)
        return -1;
    return map(memory,
               writable ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ,
               error);
}

bool device_memory_is_mapped(CUdeviceptr address)
{
    CUmemGenericAllocationHandle handle;
    if (driver.memory_retain(&handle, (void *)(uintptr_t)address) != CUDA_SUCCESS)
        return false;
    driver.memory_release(handle);
    return true;
}

int device_memory_map_again(struct device_memory *memory, CUdeviceptr chunk, struct error *error)
{
    if (driver_check(driver.memory_retain(&memory->handle, (void *)(uintptr_t)chunk),
                     "hold the application's mapped memory", error) < 0)
        return -1;
    return map(memory, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, error);
}

int device_memory_export(const struct device_memory *memory, struct error *error)
{
    int descriptor;
    if (driver_check(driver.memory_export(&descriptor, memory->handle, HANDLE_TYPE, 0),
                     "export the snapshot", error) < 0)
        return -1;
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    return descriptor;
}

bool device_memory_release(struct device_memory *memory)
{
    if (memory->mapped)
        memory->mapped = driver.memory_unmap(memory->address, memory->size) != CUDA_SUCCESS;
    if (memory->reserved && !memory->mapped)
        memory->reserved = driver.address_free(memory->address, memory->size) != CUDA_SUCCESS;
    if (memory->has_handle)
        memory->has_handle = driver.memory_release(memory->handle) != CUDA_SUCCESS;
    return !memory->mapped && !memory->reserved && !memory->has_handle;
}
