#include "tests/preload/app/app.h"

#include <math.h>

#define GUARD_COUNT 64
#define GUARD_BYTES (GUARD_COUNT * sizeof(float))
#define PAGE_BYTES ((size_t)2 << 20)
#define SPARE_BYTES ((size_t)128 << 20)

static CUdeviceptr arena;
static size_t misalignment;
static const char *next_kind;

void memory_write(CUdeviceptr to, const void *from, size_t bytes)
{
    CUDA(cuMemcpyHtoDAsync, to, from, bytes, app.stream);
    CUDA(cuStreamSynchronize, app.stream);
}

void memory_read(void *to, CUdeviceptr from, size_t bytes)
{
    CUDA(cuMemcpyDtoHAsync, to, from, bytes, app.stream);
    CUDA(cuStreamSynchronize, app.stream);
}

static size_t guarded_bytes(int count)
{
    return count * sizeof(float) + 2 * GUARD_BYTES;
}

static float *guarded_ramp(int count, struct ramp ramp)
{
    float *values = malloc(guarded_bytes(count));
    if (!values)
        err(1, "malloc");
    for (int i = -GUARD_COUNT; i < count + GUARD_COUNT; i++)
        values[GUARD_COUNT + i] = i < 0 || i >= count ? GUARD : ramp.start + (float)i * ramp.slope;
    return values;
}

CUdeviceptr memory_new_chunks(CUmemLocationType second)
{
    CUdeviceptr start;
    CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUDA(cuMemAddressReserve, &start, 2 * CHUNK_BYTES, 0, 0, 0);
    for (size_t offset = 0; offset <= CHUNK_BYTES; offset += CHUNK_BYTES) {
        CUmemGenericAllocationHandle handle;
        CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location.type = offset ? second : access.location.type};
        CUDA(cuMemCreate, &handle, CHUNK_BYTES, &properties, 0);
        CUDA(cuMemMap, start + offset, CHUNK_BYTES, 0, handle, 0);
        CUDA(cuMemSetAccess, start + offset, CHUNK_BYTES, &access, 1);
    }
    return start;
}

static CUdeviceptr allocate_on_peer(size_t bytes)
{
    CUcontext peer;
    CUdeviceptr start;
    CUDA(cuDevicePrimaryCtxRetain, &peer, 1);
    CUDA(cuCtxSetCurrent, peer);
    CUDA(cuMemAlloc, &start, bytes);
    CUDA(cuCtxSetCurrent, app.context);
    return start;
}

static void *allocate_on_host(const char *kind, size_t bytes)
{
    static void *start;
    CUdeviceptr managed;
    if (strcmp(kind, "pinned") == 0) {
        CUDA(cuMemHostAlloc, &start, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    } else if (strcmp(kind, "managed") == 0) {
        CUDA(cuMemAllocManaged, &managed, bytes, CU_MEM_ATTACH_GLOBAL);
        start = (void *)managed;
    } else {
        start = aligned_alloc(PAGE_BYTES, PAGE_BYTES);
        CUDA(cuMemHostRegister, start, PAGE_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP);
    }
    return start;
}

static CUdeviceptr copy_to_kind(const char *kind, const void *values, size_t bytes)
{
    CUdeviceptr start;
    if (strcmp(kind, "peer") == 0)
        start = allocate_on_peer(bytes);
    else if (strcmp(kind, "host-chunk") == 0)
        start = memory_new_chunks(CU_MEM_LOCATION_TYPE_HOST_NUMA) + CHUNK_BYTES;
    else if (strcmp(kind, "half-on-host") == 0)
        start = memory_new_chunks(CU_MEM_LOCATION_TYPE_HOST_NUMA) + CHUNK_BYTES - 2 * GUARD_BYTES;
    else if (strcmp(kind, "chunks") == 0)
        start = memory_new_chunks(CU_MEM_LOCATION_TYPE_DEVICE) + CHUNK_BYTES - 2 * GUARD_BYTES;
    else
        return (CUdeviceptr)memcpy(allocate_on_host(kind, bytes), values, bytes);
    memory_write(start, values, bytes);
    return start;
}

static CUdeviceptr new_of_next_kind(int count, struct ramp ramp)
{
    float *values = guarded_ramp(count, ramp);
    CUdeviceptr start = copy_to_kind(next_kind, values, guarded_bytes(count));
    free(values);
    next_kind = NULL;
    return start + GUARD_BYTES;
}

CUdeviceptr memory_new(int count, struct ramp ramp)
{
    if (next_kind)
        return new_of_next_kind(count, ramp);
    size_t room = (guarded_bytes(count) / GUARD_BYTES + 2) * GUARD_BYTES;
    CUdeviceptr start = arena;
    if (arena)
        arena += room;
    else
        CUDA(cuMemAlloc, &start, room);
    start += misalignment;
    float *values = guarded_ramp(count, ramp);
    memory_write(start, values, guarded_bytes(count));
    free(values);
    return start + GUARD_BYTES;
}

volatile int *memory_new_pinned(void)
{
    void *word;
    CUDA(cuMemHostAlloc, &word, sizeof(int), CU_MEMHOSTALLOC_DEVICEMAP);
    return memset(word, 0, sizeof(int));
}

bool memory_expect(CUdeviceptr buffer, int count, struct ramp ramp, float error)
{
    float *wanted = guarded_ramp(count, ramp);
    float *found = guarded_ramp(count, (struct ramp){NAN, 0});
    memory_read(found, buffer - GUARD_BYTES, guarded_bytes(count));
    bool exact = true;
    for (int i = 0; i < count + 2 * GUARD_COUNT; i++) {
        if (!(fabsf(found[i] - wanted[i]) <= error * fabsf(wanted[i])))
            errx(1, "element %d is %.9g, not %.9g", i - GUARD_COUNT, found[i], wanted[i]);
        exact &= found[i] == wanted[i];
    }
    free(found);
    free(wanted);
    return exact;
}

/* Later buffers are cut from one allocation of so many MiB, as a framework does it. */
static void use_arena(const char *argument)
{
    CUDA(cuMemAlloc, &arena, (size_t)app_number(argument, 2) << 20);
}

/* The next buffer, which in `add` is x, lies in memory of this kind: pinned, registered, managed,
 * peer, or from cuMemMap: chunks, host-chunk or half-on-host. */
static void choose_next_kind(const char *kind)
{
    next_kind = kind;
}

static void misalign(const char *argument)
{
    misalignment = app_number(argument, 0);
}

/* The simulation takes any pool. */
static void allocate(const char *way)
{
    CUdeviceptr address;
    size_t pitch;
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    if (strcmp(way, "pitched") == 0)
        CUDA(cuMemAllocPitch, &address, &pitch, PAGE_BYTES, 1, sizeof(float));
    else if (strcmp(way, "async") == 0)
        CUDA(cuMemAllocAsync, &address, PAGE_BYTES, app.stream);
    else if (strcmp(way, "pool") == 0)
        CUDA(cuMemAllocFromPoolAsync, &address, PAGE_BYTES, NULL, app.stream);
    else
        CUDA(cuMemCreate, &handle, PAGE_BYTES, &properties, 0);
}

static void allocate_array(const char *kind)
{
    CUarray array;
    CUmipmappedArray levels;
    CUDA_ARRAY_DESCRIPTOR plane = {
        .Width = 16, .Height = 16, .Format = CU_AD_FORMAT_FLOAT, .NumChannels = 1};
    CUDA_ARRAY3D_DESCRIPTOR volume = {
        .Width = 16, .Height = 16, .Depth = 16, .Format = CU_AD_FORMAT_FLOAT, .NumChannels = 1};
    if (strcmp(kind, "2d") == 0)
        CUDA(cuArrayCreate, &array, &plane);
    else if (strcmp(kind, "3d") == 0)
        CUDA(cuArray3DCreate, &array, &volume);
    else
        CUDA(cuMipmappedArrayCreate, &levels, &volume, 2);
}

static size_t noted_free;

static void note_free(const char *argument)
{
    (void)argument;
    size_t total;
    CUDA(cuMemGetInfo, &noted_free, &total);
}

/* All that was free then, but for less than a context takes. */
static void take_noted(const char *argument)
{
    (void)argument;
    CUdeviceptr all;
    CUDA(cuMemAlloc, &all, noted_free - SPARE_BYTES);
}

static void expect_as_free_as_noted(const char *argument)
{
    size_t noted = noted_free;
    note_free(argument);
    if (noted_free + SPARE_BYTES < noted)
        errx(1, "%zu MiB less are free", (noted - noted_free) >> 20);
}

const struct step memory_steps[] = {{"as-free-as-noted", expect_as_free_as_noted},
                                    {"allocate", allocate},
                                    {"array", allocate_array},
                                    {"note-free", note_free},
                                    {"take-noted", take_noted},
                                    {"arena", use_arena},
                                    {"misalign", misalign},
                                    {"next-buffer", choose_next_kind},
                                    {0}};
