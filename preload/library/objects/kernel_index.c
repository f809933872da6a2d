#include "preload/library/objects/kernel_index.h"

struct kernel_slot kernel_index[(1 << KERNEL_INDEX_BITS) + KERNEL_INDEX_PROBES];

void kernel_index_add(void *handle, struct kernel *kernel, bool passes_through,
                      struct kernel_time *time)
{
    struct kernel_slot *slot = kernel_index_slot(handle, NULL);
    if (slot) {
        slot->time = time;
        slot->kernel = (uintptr_t)kernel | (passes_through ? KERNEL_INDEX_PASSES : 0);
        slot->handle = handle;
    }
}

void kernel_index_stop_passing(const void *handle, struct kernel *kernel)
{
    struct kernel_slot *slot = kernel_index_slot(handle, handle);
    if (slot && kernel_index_find(handle) == kernel)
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
