#include "tests/sim/driver/memory.h"

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/device.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/stream.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <utlist.h>

enum {
    SPACING = 512,
    LARGEST_SMALL_BLOCK = 1 << 20,
};

/* Whole pages that hold one large block, or many small ones of one kind and context. */
struct pages {
    struct sim_span span;
    struct pages *next;
    enum sim_memory_kind kind;
    CUcontext context;
    bool for_small_blocks;
};

static struct sim_span *allocations;
static struct pages *all_pages;

struct sim_allocation *sim_memory_add(struct sim_allocation description)
{
    static unsigned long long last_id;
    struct sim_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return NULL;
    *allocation = description;
    allocation->id = ++last_id;
    sim_span_insert(&allocations, &allocation->span);
    return allocation;
}

void sim_memory_remove(struct sim_allocation *allocation)
{
    sim_span_remove(&allocations, &allocation->span);
    free(allocation);
}

struct sim_allocation *sim_memory_find(CUdeviceptr address)
{
    return (struct sim_allocation *)sim_span_find(allocations, address);
}

bool sim_memory_is_vacant(CUdeviceptr start, size_t size)
{
    return sim_span_gap(allocations, start, size, 1) == start;
}

bool sim_memory_allows(CUdeviceptr start, size_t size, bool writing)
{
    const struct sim_allocation *allocation = sim_memory_find(start);
    while (allocation && (allocation->protection & (writing ? PROT_WRITE : PROT_READ))) {
        CUdeviceptr end = allocation->span.start + allocation->span.size;
        if (size <= end - start)
            return true;
        const struct sim_allocation *next = sim_memory_find(end);
        allocation = allocation->physical && next && next->physical ? next : NULL;
    }
    return false;
}

static size_t device_bytes(enum sim_memory_kind kind, size_t size)
{
    return kind == SIM_MEMORY_DEVICE ? size : 0;
}

static struct pages *add_pages(CUcontext context, enum sim_memory_kind kind, size_t block_size)
{
    size_t size = roundup(block_size, SIM_PAGE_SIZE);
    if (size < block_size || !sim_device_charge(context->device, device_bytes(kind, size)))
        return NULL;
    struct pages *pages = malloc(sizeof *pages);
    if (!pages || !sim_space_take(&pages->span, size, SIM_PAGE_SIZE, 0, PROT_READ | PROT_WRITE)) {
        sim_device_refund(context->device, device_bytes(kind, size));
        free(pages);
        return NULL;
    }
    pages->kind = kind;
    pages->context = context;
    pages->for_small_blocks = block_size <= LARGEST_SMALL_BLOCK;
    LL_APPEND(all_pages, pages);
    return pages;
}

static void drop_if_vacant(struct pages *pages)
{
    if (!sim_memory_is_vacant(pages->span.start, pages->span.size))
        return;
    sim_device_refund(pages->context->device, device_bytes(pages->kind, pages->span.size));
    sim_space_give_back(&pages->span);
    LL_DELETE(all_pages, pages);
    free(pages);
}

static CUdeviceptr place_in(const struct pages *pages, size_t size)
{
    return sim_span_gap(allocations, pages->span.start, size, SPACING);
}

static struct pages *pages_for(CUcontext context, enum sim_memory_kind kind, size_t size)
{
    for (struct pages *pages = all_pages; pages && size <= LARGEST_SMALL_BLOCK; pages = pages->next)
        if (pages->for_small_blocks && pages->context == context && pages->kind == kind &&
            place_in(pages, size) + size <= pages->span.start + pages->span.size)
            return pages;
    return add_pages(context, kind, size);
}

static CUresult allocate(CUdeviceptr *address, size_t size, CUcontext context,
                         enum sim_memory_kind kind)
{
    if (!address || !size)
        return CUDA_ERROR_INVALID_VALUE;
    struct pages *pages = pages_for(context, kind, size);
    if (!pages)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = place_in(pages, size);
    if (sim_memory_add((struct sim_allocation){.span = {.start = *address, .size = size},
                                               .kind = kind,
                                               .device = context->device,
                                               .context = context,
                                               .protection = PROT_READ | PROT_WRITE,
                                               .home = &pages->span}))
        return CUDA_SUCCESS;
    drop_if_vacant(pages);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult allocate_now(CUdeviceptr *address, size_t size, enum sim_memory_kind kind)
{
    CUresult result = sim_capture_check_unsafe_call();
    return result ? result : allocate(address, size, sim_context_current(), kind);
}

static struct sim_allocation *find_block(CUdeviceptr address, bool pinned)
{
    struct sim_allocation *block = sim_memory_find(address);
    if (!block || block->span.start != address || !block->home || block->physical)
        return NULL;
    return (block->kind == SIM_MEMORY_PINNED) == pinned ? block : NULL;
}

static CUresult free_block(struct sim_allocation *block)
{
    if (!block)
        return CUDA_ERROR_INVALID_VALUE;
    struct pages *pages = (struct pages *)block->home;
    sim_memory_remove(block);
    drop_if_vacant(pages);
    return CUDA_SUCCESS;
}

static CUresult free_when_idle(CUdeviceptr address, bool pinned)
{
    CUresult result = sim_capture_check_unsafe_call();
    if (result || !address)
        return result;
    struct sim_allocation *block = find_block(address, pinned);
    if (block && !block->is_pooled)
        result = sim_stream_wait_for_all(block->context);
    /* The wait let other threads in, so the block is looked up again. */
    return result ? result : free_block(find_block(address, pinned));
}

void sim_memory_free_all(CUcontext context)
{
    for (struct sim_span *span = allocations, *next; span; span = next) {
        next = span->next;
        struct sim_allocation *allocation = (struct sim_allocation *)span;
        if (allocation->context == context && allocation->home)
            free_block(allocation);
    }
}

CUresult sim_memory_allocate(CUdeviceptr *address, size_t size)
{
    return allocate_now(address, size, SIM_MEMORY_DEVICE);
}

CUresult sim_memory_allocate_managed(CUdeviceptr *address, size_t size, unsigned flags)
{
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    return allocate_now(address, size, SIM_MEMORY_MANAGED);
}

CUresult sim_memory_free(CUdeviceptr address)
{
    return free_when_idle(address, false);
}

static CUresult resolve_uncaptured(CUstream *stream)
{
    CUresult result = sim_stream_resolve(stream);
    return result ? result : sim_capture_check_stream(*stream);
}

CUresult sim_memory_allocate_async(CUdeviceptr *address, size_t size, CUstream stream)
{
    CUresult result = resolve_uncaptured(&stream);
    if (!result)
        result = allocate(address, size, stream->context, SIM_MEMORY_DEVICE);
    if (!result)
        sim_memory_find(*address)->is_pooled = true;
    return result;
}

CUresult sim_memory_allocate_from_pool(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                       CUstream stream)
{
    (void)pool;
    return sim_memory_allocate_async(address, size, stream);
}

CUresult sim_memory_allocate_pitched(CUdeviceptr *address, size_t *pitch, size_t width,
                                     size_t height, unsigned element_size)
{
    enum {
        PITCH_UNIT = 512
    };
    if (!pitch || (element_size != 4 && element_size != 8 && element_size != 16))
        return CUDA_ERROR_INVALID_VALUE;
    *pitch = (width + PITCH_UNIT - 1) / PITCH_UNIT * PITCH_UNIT;
    return sim_memory_allocate(address, *pitch * height);
}

static CUresult run_free(struct sim_work *work, CUstream stream)
{
    (void)stream;
    pthread_mutex_lock(&sim_lock);
    free_block(find_block(*(const CUdeviceptr *)work->data, false));
    pthread_mutex_unlock(&sim_lock);
    return CUDA_SUCCESS;
}

CUresult sim_memory_free_async(CUdeviceptr address, CUstream stream)
{
    CUresult result =
        find_block(address, false) ? resolve_uncaptured(&stream) : CUDA_ERROR_INVALID_VALUE;
    if (result)
        return result;
    return sim_stream_submit(stream, sim_work_new(run_free, &address, sizeof address, 0));
}

CUresult sim_pinned_allocate(void **pointer, size_t size)
{
    CUdeviceptr address;
    CUresult result =
        pointer ? allocate_now(&address, size, SIM_MEMORY_PINNED) : CUDA_ERROR_INVALID_VALUE;
    if (!result)
        *pointer = (void *)address;
    return result;
}

CUresult sim_pinned_allocate_with_flags(void **pointer, size_t size, unsigned flags)
{
    unsigned known =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    return flags & ~known ? CUDA_ERROR_INVALID_VALUE : sim_pinned_allocate(pointer, size);
}

CUresult sim_pinned_free(void *pointer)
{
    return free_when_idle((CUdeviceptr)pointer, true);
}

CUresult sim_pinned_register(void *pointer, size_t size, unsigned flags)
{
    (void)flags;
    CUcontext context = sim_context_current();
    if (!pointer || !size)
        return CUDA_ERROR_INVALID_VALUE;
    if (!sim_memory_is_vacant((CUdeviceptr)pointer, size))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    struct sim_allocation registered = {.span = {.start = (CUdeviceptr)pointer, .size = size},
                                        .kind = SIM_MEMORY_PINNED,
                                        .device = context->device,
                                        .context = context,
                                        .protection = PROT_READ | PROT_WRITE};
    return sim_memory_add(registered) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult sim_pinned_unregister(void *pointer)
{
    CUresult result = sim_stream_wait_for_all(sim_context_current());
    struct sim_allocation *found = sim_memory_find((CUdeviceptr)pointer);
    if (!found || found->kind != SIM_MEMORY_PINNED || found->home ||
        found->span.start != (CUdeviceptr)pointer)
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    sim_memory_remove(found);
    return result;
}

/* The simulation cannot open another process's memory, so there is none. */
CUresult sim_memory_close_imported(CUdeviceptr address)
{
    (void)address;
    return CUDA_ERROR_INVALID_VALUE;
}
