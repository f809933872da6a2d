#include "preload/library/objects/kernel_index.h"

struct kernel_slot kernel_index[(1 << KERNEL_INDEX_BITS) + KERNEL_INDEX_PROBES];

void kernel_index_add(void *handle, struct kernel *kernel, uintptr_t flags)
{
    struct kernel_slot *slot = kernel_index_slot(handle, NULL);
    if (slot) {
        slot->kernel = (uintptr_t)kernel | flags;
        slot->handle = handle;
    }
}

void kernel_index_clear_flags(const void *handle, struct kernel *kernel)
{
    struct kernel_slot *slot = kernel_index_slot(handle, handle);
    if (slot && kernel_index_record(slot->kernel) == kernel)
        slot->kernel = (uintptr_t)kernel;
}

void kernel_index_remove(const void *handle)
{
    struct kernel_slot *slot = kernel_index_slot(handle, handle);
    if (slot) {
        slot->handle = NULL;
        slot->kernel = 0;
    }
}
