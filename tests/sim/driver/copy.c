/* Copies and fills, which block the host exactly where a GPU's do. */
#include "tests/sim/driver/cost.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/fault.h"
#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/memory.h"
#include "tests/sim/driver/stream.h"

#include <string.h>
#include <wchar.h>

struct transfer {
    CUdeviceptr to, from;
    size_t size;
    /* For a fill: the value, and its width in bytes. */
    uint32_t value, width;
    /* Pageable memory is read at the call, into the bytes that follow. */
    bool staged;
};

_Static_assert(sizeof(wchar_t) == sizeof(uint32_t), "wmemset fills words");

static CUresult move_bytes(void *argument)
{
    const struct transfer *transfer = argument;
    void *to = (void *)transfer->to;
    if (transfer->width == 1)
        memset(to, (int)transfer->value, transfer->size);
    else if (transfer->width)
        wmemset(to, (wchar_t)transfer->value, transfer->size / transfer->width);
    else
        memmove(to, transfer->staged ? transfer + 1 : (const void *)transfer->from, transfer->size);
    return CUDA_SUCCESS;
}

static CUresult run_transfer(struct sim_work *work, CUstream stream)
{
    (void)stream;
    struct transfer *transfer = (void *)work->data;
    work->cost_ns = SIM_COPY_NS + transfer->size / SIM_COPY_BYTES_PER_NS;
    return sim_fault_guard(move_bytes, transfer);
}

static CUresult submit(CUstream stream, struct transfer transfer, bool blocks)
{
    struct sim_work *work =
        sim_work_new(run_transfer, &transfer, sizeof transfer, transfer.staged ? transfer.size : 0);
    if (work && transfer.staged)
        memcpy(work->data + sizeof transfer, (const void *)transfer.from, transfer.size);
    blocks = blocks && !stream->capture;
    CUresult result = sim_stream_submit(stream, sim_work_hold(work));
    if (!result && blocks)
        result = sim_stream_wait_for_work(stream->context, work);
    sim_work_release(work);
    return result;
}

static bool is_on_device(CUdeviceptr address)
{
    const struct sim_allocation *allocation = sim_memory_find(address);
    return allocation && allocation->kind != SIM_MEMORY_PINNED &&
           allocation->kind != SIM_MEMORY_MANAGED;
}

enum copy_flags {
    TO_DEVICE = 1,
    FROM_DEVICE = 2,
    SYNCHRONOUS = 4,
};

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream, int flags)
{
    CUresult result = sim_stream_resolve(&stream);
    if (result || !size)
        return result;
    bool to_pageable = !(flags & TO_DEVICE) && !sim_memory_find(to);
    bool from_pageable = !(flags & FROM_DEVICE) && !sim_memory_find(from);
    if (!(to_pageable ? to != 0 : sim_memory_allows(to, size, true)) ||
        !(from_pageable ? from != 0 : sim_memory_allows(from, size, false)))
        return CUDA_ERROR_INVALID_VALUE;
    bool blocks =
        to_pageable || ((flags & SYNCHRONOUS) && !(is_on_device(to) && is_on_device(from)));
    bool staged = from_pageable && !blocks && !stream->capture;
    return submit(stream, (struct transfer){.to = to, .from = from, .size = size, .staged = staged},
                  blocks);
}

static CUresult fill(CUdeviceptr to, uint32_t value, uint32_t width, size_t count, CUstream stream,
                     bool synchronous)
{
    CUresult result = sim_stream_resolve(&stream);
    if (result || !count)
        return result;
    if (to % width || count > SIZE_MAX / width || !sim_memory_allows(to, count * width, true))
        return CUDA_ERROR_INVALID_VALUE;
    struct transfer transfer = {.to = to, .size = count * width, .value = value, .width = width};
    return submit(stream, transfer, synchronous && !is_on_device(to));
}

/* Of one row, in memory that the driver knows. */
CUresult sim_copy_prepare_node(struct sim_work **work, const CUgraphNodeParams *parameters)
{
    const CUDA_MEMCPY3D *box = &parameters->memcpy.copyParams;
    const CUDA_MEMSET_NODE_PARAMS_v2 *rows = &parameters->memset;
    bool is_copy = parameters->type == CU_GRAPH_NODE_TYPE_MEMCPY;
    struct transfer transfer = is_copy ? (struct transfer){.to = box->dstDevice,
                                                           .from = box->srcDevice,
                                                           .size = box->WidthInBytes}
                                       : (struct transfer){.to = rows->dst,
                                                           .size = rows->width * rows->elementSize,
                                                           .value = rows->value,
                                                           .width = rows->elementSize};
    if ((is_copy ? box->Height * box->Depth : rows->height) != 1 || !transfer.size ||
        !(is_copy ? parameters->memcpy.copyCtx : rows->ctx) ||
        !sim_memory_allows(transfer.to, transfer.size, true) ||
        (is_copy && !sim_memory_allows(transfer.from, transfer.size, false)))
        return CUDA_ERROR_INVALID_VALUE;
    *work = sim_work_new(run_transfer, &transfer, sizeof transfer, 0);
    return *work ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult sim_copy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy(to, from, size, NULL, SYNCHRONOUS);
}

CUresult sim_copy_in(CUdeviceptr to, const void *from, size_t size)
{
    return copy(to, (CUdeviceptr)from, size, NULL, TO_DEVICE | SYNCHRONOUS);
}

CUresult sim_copy_out(void *to, CUdeviceptr from, size_t size)
{
    return copy((CUdeviceptr)to, from, size, NULL, FROM_DEVICE | SYNCHRONOUS);
}

CUresult sim_copy_within(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy(to, from, size, NULL, TO_DEVICE | FROM_DEVICE | SYNCHRONOUS);
}

CUresult sim_copy_async(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy(to, from, size, stream, 0);
}

CUresult sim_copy_in_async(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return copy(to, (CUdeviceptr)from, size, stream, TO_DEVICE);
}

CUresult sim_copy_out_async(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy((CUdeviceptr)to, from, size, stream, FROM_DEVICE);
}

CUresult sim_copy_within_async(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy(to, from, size, stream, TO_DEVICE | FROM_DEVICE);
}

CUresult sim_fill_bytes(CUdeviceptr to, unsigned char value, size_t count)
{
    return fill(to, value, sizeof value, count, NULL, true);
}

CUresult sim_fill_words(CUdeviceptr to, unsigned value, size_t count)
{
    return fill(to, value, sizeof value, count, NULL, true);
}

CUresult sim_fill_bytes_async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    return fill(to, value, sizeof value, count, stream, false);
}

CUresult sim_fill_words_async(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    return fill(to, value, sizeof value, count, stream, false);
}
