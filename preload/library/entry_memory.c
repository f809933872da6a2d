/* The one entry point that takes memory away without waiting for the work that uses it. A snapshot
 * may be copying a chunk that the application's own work never touches. */
#include "preload/library/hooks.h"
#include "preload/library/snapshot.h"

CUresult hook_memory_unmap(CUdeviceptr address, size_t size)
{
    bool excluded = snapshot_exclude();
    CUresult result = HOOKS_FORWARD(memory_unmap, address, size);
    if (excluded)
        snapshot_leave();
    return result;
}
