/* The cuMemCreate family. Physical memory is a memfd, so it can be shared between processes. */
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/device.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/memory.h"
#include "tests/sim/driver/pool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESERVATION_ALIGNMENT ((size_t)32 << 20)
/* Also how an import tells the driver's descriptors from any other. */
#define SEALS (F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL)

/* Lives until its handle is released and its last mapping is gone. */
struct sim_physical {
    size_t size, charged;
    int descriptor;
    CUdevice device;
    bool is_on_host, exportable, released;
    unsigned mappings;
    unsigned retained; /* Further references to the handle. */
};

SIM_POOL(physicals, struct sim_physical, 4096);
SIM_POOL(reservations, struct sim_span, 4096);

static bool is_whole_pages(size_t size)
{
    return size && size % SIM_PAGE_SIZE == 0;
}

static CUresult check_location(CUmemLocation location)
{
    if (location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    return sim_device_exists(location.id) ? sim_device_error(location.id)
                                          : CUDA_ERROR_INVALID_DEVICE;
}

static CUresult check_properties(const CUmemAllocationProp *properties)
{
    if (!properties || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return CUDA_ERROR_INVALID_VALUE;
    if (properties->requestedHandleTypes > CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (properties->location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA)
        return properties->location.id ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    return check_location(properties->location);
}

CUresult sim_virtual_granularity(size_t *granularity, const CUmemAllocationProp *properties,
                                 CUmemAllocationGranularity_flags option)
{
    if (!granularity || option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
        return CUDA_ERROR_INVALID_VALUE;
    *granularity = SIM_PAGE_SIZE;
    return check_properties(properties);
}

/* Takes over the descriptor. */
static CUresult add_physical(CUmemGenericAllocationHandle *handle, struct sim_physical description)
{
    if (description.descriptor < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    struct sim_physical *physical = sim_pool_take(&physicals);
    if (physical && sim_device_charge(description.device, description.charged)) {
        *physical = description;
        *handle = (CUmemGenericAllocationHandle)physical;
        return CUDA_SUCCESS;
    }
    if (physical)
        sim_pool_give_back(&physicals, physical);
    close(description.descriptor);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static struct sim_physical *find_physical(CUmemGenericAllocationHandle handle)
{
    struct sim_physical *physical = (struct sim_physical *)handle;
    return sim_pool_holds(&physicals, physical) && !physical->released ? physical : NULL;
}

static void drop_if_unused(struct sim_physical *physical)
{
    if (!physical->released || physical->mappings)
        return;
    close(physical->descriptor);
    sim_device_refund(physical->device, physical->charged);
    sim_pool_give_back(&physicals, physical);
}

/* Stays clear of the standard descriptors, which the process may have closed and may yet use. */
static int duplicate(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int open_memory(size_t size)
{
    int descriptor = memfd_create("simulated-gpu", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (descriptor < 0)
        return -1;
    bool ready =
        ftruncate(descriptor, (off_t)size) == 0 && fcntl(descriptor, F_ADD_SEALS, SEALS) == 0;
    int kept = ready ? duplicate(descriptor) : -1;
    close(descriptor);
    return kept;
}

CUresult sim_virtual_create(CUmemGenericAllocationHandle *handle, size_t size,
                            const CUmemAllocationProp *properties, unsigned long long flags)
{
    if (!handle || !is_whole_pages(size) || flags)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = check_properties(properties);
    if (result)
        return result;
    bool is_on_host = properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
    return add_physical(handle, (struct sim_physical){
                                    .descriptor = open_memory(size),
                                    .size = size,
                                    .charged = is_on_host ? 0 : size,
                                    .is_on_host = is_on_host,
                                    .device = properties->location.id,
                                    .exportable = properties->requestedHandleTypes != 0,
                                });
}

CUresult sim_virtual_release(CUmemGenericAllocationHandle handle)
{
    struct sim_physical *physical = find_physical(handle);
    if (!physical)
        return CUDA_ERROR_INVALID_VALUE;
    physical->released = !physical->retained;
    physical->retained -= !physical->released;
    drop_if_unused(physical);
    return CUDA_SUCCESS;
}

CUresult sim_virtual_retain(CUmemGenericAllocationHandle *handle, void *address)
{
    const struct sim_allocation *chunk = sim_memory_find((CUdeviceptr)address);
    if (!handle || !chunk || !chunk->physical)
        return CUDA_ERROR_INVALID_VALUE;
    chunk->physical->retained += !chunk->physical->released;
    chunk->physical->released = false;
    *handle = (CUmemGenericAllocationHandle)chunk->physical;
    return CUDA_SUCCESS;
}

CUresult sim_virtual_properties(CUmemAllocationProp *properties,
                                CUmemGenericAllocationHandle handle)
{
    const struct sim_physical *physical = find_physical(handle);
    if (!properties || !physical)
        return CUDA_ERROR_INVALID_VALUE;
    *properties = (CUmemAllocationProp){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = physical->exportable ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
                                                     : CU_MEM_HANDLE_TYPE_NONE,
        .location = {.type = physical->is_on_host ? CU_MEM_LOCATION_TYPE_HOST_NUMA
                                                  : CU_MEM_LOCATION_TYPE_DEVICE,
                     .id = physical->device},
    };
    return CUDA_SUCCESS;
}

CUresult sim_virtual_export(void *out, CUmemGenericAllocationHandle handle,
                            CUmemAllocationHandleType type, unsigned long long flags)
{
    const struct sim_physical *physical = find_physical(handle);
    if (!out || !physical || !physical->exportable || flags ||
        type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return CUDA_ERROR_INVALID_VALUE;
    int *descriptor = out;
    *descriptor = duplicate(physical->descriptor);
    return *descriptor < 0 ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

CUresult sim_virtual_import(CUmemGenericAllocationHandle *handle, void *shared,
                            CUmemAllocationHandleType type)
{
    int descriptor = (int)(intptr_t)shared;
    struct stat status;
    if (!handle || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR ||
        fstat(descriptor, &status) != 0 || (fcntl(descriptor, F_GET_SEALS) & 0xf) != SEALS)
        return CUDA_ERROR_INVALID_VALUE;
    CUcontext context = sim_context_current();
    return add_physical(handle, (struct sim_physical){.descriptor = duplicate(descriptor),
                                                      .size = (size_t)status.st_size,
                                                      .device = context ? context->device : 0});
}

CUresult sim_virtual_reserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
    if (!address || !is_whole_pages(size) || !powerof2(alignment) || hint % SIM_PAGE_SIZE || flags)
        return CUDA_ERROR_INVALID_VALUE;
    alignment = MAX(alignment, RESERVATION_ALIGNMENT);
    struct sim_span *reservation = sim_pool_take(&reservations);
    if (!reservation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!sim_space_take(reservation, size, alignment, hint % alignment ? 0 : hint, PROT_NONE)) {
        sim_pool_give_back(&reservations, reservation);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *address = reservation->start;
    return CUDA_SUCCESS;
}

static struct sim_span *vacant_reservation(CUdeviceptr start, size_t size)
{
    for (struct sim_span *span = NULL; (span = sim_pool_next(&reservations, span));)
        if (start - span->start < span->size && size <= span->start + span->size - start)
            return sim_memory_is_vacant(start, size) ? span : NULL;
    return NULL;
}

CUresult sim_virtual_free(CUdeviceptr address, size_t size)
{
    struct sim_span *reservation = vacant_reservation(address, size);
    if (!reservation || reservation->size != size)
        return CUDA_ERROR_INVALID_VALUE;
    sim_space_give_back(reservation);
    sim_pool_give_back(&reservations, reservation);
    return CUDA_SUCCESS;
}

CUresult sim_virtual_map(CUdeviceptr address, size_t size, size_t offset,
                         CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    struct sim_physical *physical = find_physical(handle);
    struct sim_span *reservation = vacant_reservation(address, size);
    if (!physical || !reservation || !is_whole_pages(address) || !is_whole_pages(size) || flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (offset || size != physical->size)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (mmap((void *)address, size, PROT_NONE, MAP_SHARED | MAP_FIXED, physical->descriptor, 0) ==
            MAP_FAILED ||
        !sim_memory_add((struct sim_allocation){.span = {.start = address, .size = size},
                                                .kind = SIM_MEMORY_MAPPED,
                                                .device = physical->device,
                                                .home = reservation,
                                                .physical = physical}))
        return CUDA_ERROR_OUT_OF_MEMORY;
    physical->mappings++;
    return CUDA_SUCCESS;
}

static bool is_whole_chunks(CUdeviceptr start, size_t size)
{
    CUdeviceptr address = start;
    while (address - start < size) {
        const struct sim_allocation *chunk = sim_memory_find(address);
        if (!chunk || !chunk->physical || chunk->span.start != address)
            return false;
        address += chunk->span.size;
    }
    return size && address - start == size;
}

CUresult sim_virtual_unmap(CUdeviceptr start, size_t size)
{
    if (!is_whole_chunks(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    if (mmap((void *)start, size, PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (CUdeviceptr address = start; address < start + size;) {
        struct sim_allocation *chunk = sim_memory_find(address);
        address += chunk->span.size;
        chunk->physical->mappings--;
        drop_if_unused(chunk->physical);
        sim_memory_remove(chunk);
    }
    return CUDA_SUCCESS;
}

CUresult sim_virtual_set_access(CUdeviceptr start, size_t size, const CUmemAccessDesc *grants,
                                size_t count)
{
    if (!grants || !count || !is_whole_chunks(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    int protection = PROT_NONE;
    for (size_t i = 0; i < count; i++) {
        CUresult result = check_location(grants[i].location);
        if (result)
            return result;
        if (grants[i].flags != CU_MEM_ACCESS_FLAGS_PROT_NONE)
            protection |= PROT_READ;
        if (grants[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            protection |= PROT_WRITE;
    }
    if (mprotect((void *)start, size, protection) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (CUdeviceptr address = start; address < start + size;) {
        struct sim_allocation *chunk = sim_memory_find(address);
        chunk->protection = protection;
        address += chunk->span.size;
    }
    return CUDA_SUCCESS;
}
