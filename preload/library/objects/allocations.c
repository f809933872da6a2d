#include "preload/library/objects/allocations.h"

#define SHARED_NAME 1

struct allocation_slot allocation_slots[ALLOCATION_SLOTS];
atomic_uint allocations_epoch;

static allocation_word join(uint64_t name, unsigned location)
{
    return name | (uint64_t)location << ALLOCATION_NAME_BITS;
}

/* Where the driver does not say, memory counts as the current GPU's. */
static unsigned locate_gpu(CUdeviceptr address)
{
    CUdevice device = 0;
    if (driver.pointer_get_attribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) ||
        device < 0)
        driver.context_get_device(&device);
    return LOCATION_FIRST_GPU + (unsigned)device;
}

/* Takes the handle over. Only that tells whether mapped memory is the host's. */
static unsigned locate_mapped(CUmemGenericAllocationHandle handle, CUdeviceptr address)
{
    CUmemAllocationProp properties = {0};
    driver.memory_get_properties(&properties, handle);
    driver.memory_release(handle);
    return properties.location.type > CU_MEM_LOCATION_TYPE_DEVICE ? LOCATION_HOST
                                                                  : locate_gpu(address);
}

allocation_word allocations_describe(uint64_t address, uint64_t *start, uint64_t *size)
{
    CUdeviceptr base;
    size_t bytes;
    bool has_range = driver.memory_get_range(&base, &bytes, address) == CUDA_SUCCESS && bytes;
    *start = has_range ? base : address;
    *size = has_range ? bytes : 1;
    CUmemGenericAllocationHandle handle;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes this address as a pointer.
    if (has_range && driver.memory_retain(&handle, (void *)(uintptr_t)address) == CUDA_SUCCESS)
        return join(SHARED_NAME, locate_mapped(handle, address));
    /* Registered memory has an identity, with or without a range. */
    unsigned long long id = 0;
    if (!has_range &&
        (driver.pointer_get_attribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address) || !id))
        return 0;
    unsigned type = 0;
    driver.pointer_get_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    if (!has_range && type != CU_MEMORYTYPE_HOST)
        return 0;
    uint64_t name = type && type != CU_MEMORYTYPE_HOST ? *start : SHARED_NAME;
    unsigned is_managed = false;
    driver.pointer_get_attribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    if (is_managed)
        return join(name, LOCATION_MANAGED);
    return join(name, type == CU_MEMORYTYPE_HOST ? LOCATION_HOST : locate_gpu(address));
}

static atomic_flag is_writing = ATOMIC_FLAG_INIT;

bool allocations_begin_write(allocation_stamp *stamp)
{
    if (atomic_flag_test_and_set(&is_writing))
        return false;
    *stamp = 0;
    return true;
}

void allocations_end_write(allocation_stamp *stamp, uint32_t now)
{
    static uint32_t writes;
    *stamp = (uint64_t)now << 32 | ++writes;
    atomic_flag_clear(&is_writing);
}

static void remember(uint8_t place, uint32_t now, uint64_t start, uint64_t size,
                     allocation_word allocation)
{
    struct allocation_slot *slot = &allocation_slots[place];
    if (!allocations_begin_write(&slot->stamp))
        return;
    slot->start = start;
    slot->size = size;
    slot->allocation = allocation;
    allocations_end_write(&slot->stamp, now);
}

allocation_word allocations_ask(CUcontext context, uint64_t address)
{
    uint32_t now = allocations_now();
    struct context_guard guard;
    if (!context_enter(&guard, context))
        return 0;
    uint64_t start;
    uint64_t size;
    allocation_word found = allocations_describe(address, &start, &size);
    context_leave(&guard);
    remember(allocations_place(address), now, start, size, found);
    return found;
}
