#include "preload/library/objects/allocations.h"

#define SHARED_NAME 1

struct allocation_slot allocation_slots[ALLOCATION_SLOTS];
atomic_uint allocations_epoch;

static bool may_have_second_address(CUdeviceptr address)
{
    CUmemGenericAllocationHandle handle;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes this address as a pointer.
    if (driver.memory_retain(&handle, (void *)(uintptr_t)address) == CUDA_SUCCESS) {
        driver.memory_release(handle);
        return true;
    }
    unsigned type = CU_MEMORYTYPE_HOST;
    driver.pointer_get_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    return type == CU_MEMORYTYPE_HOST;
}

/* No thread waits for another: one that finds a writer at work remembers nothing. */
static void remember(uint8_t place, uint32_t now, uint64_t start, uint64_t size, uint64_t name)
{
    static atomic_flag is_writing = ATOMIC_FLAG_INIT;
    static uint32_t writes;
    if (atomic_flag_test_and_set(&is_writing))
        return;
    struct allocation_slot *slot = &allocation_slots[place];
    slot->stamp = 0;
    slot->start = start;
    slot->size = size;
    slot->name = name;
    slot->stamp = (uint64_t)now << 32 | ++writes;
    atomic_flag_clear(&is_writing);
}

uint64_t allocations_ask(CUcontext context, uint64_t address)
{
    uint32_t now = allocations_now();
    struct context_guard guard;
    if (!context_enter(&guard, context))
        return 0;
    CUdeviceptr start;
    size_t size;
    uint64_t name = 0;
    if (driver.memory_get_range(&start, &size, address) == CUDA_SUCCESS && size)
        name = may_have_second_address(address) ? SHARED_NAME : start;
    context_leave(&guard);
    remember(allocations_place(address), now, name ? start : address, name ? size : 1, name);
    return name;
}
