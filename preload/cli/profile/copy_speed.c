#include "preload/cli/profile/copy_speed.h"

#include "policy/base/hash.h"
#include "preload/cli/ask_child.h"
#include "preload/cuda/driver.h"

#include <math.h>

#define BYTES ((size_t)COPY_SPEED_MIB << 20)
#define COPIES 4
#define PATIENCE_S 30

/* Smaller launches take the time of any launch, so they are not worth a context. */
#define LEAST_BYTES (1 << 20)

static int find_gpu(uint64_t wanted, CUdevice *device, struct error *error)
{
    CUuuid uuid;
    for (int ordinal = 0; driver.device_get(device, ordinal) == CUDA_SUCCESS; ordinal++)
        if (driver.device_get_uuid(&uuid, *device) == CUDA_SUCCESS &&
            hash_bytes(0, &uuid, sizeof uuid) == wanted)
            return 0;
    return error_set(error, "the program's GPU is not visible to this command");
}

static CUresult time_copy(CUdeviceptr memory, const CUevent events[2], float *ms)
{
    /* The first copy keeps the GPU busy while the host queues the one that counts. */
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < 2; i++)
        if ((result = driver.copy(memory + BYTES, memory, BYTES, NULL)) == CUDA_SUCCESS)
            result = driver.event_record(events[i], NULL);
    if (result == CUDA_SUCCESS)
        result = driver.stream_synchronize(NULL);
    return result == CUDA_SUCCESS ? driver.event_elapsed(ms, events[0], events[1]) : result;
}

/* A child_body that takes the GPU's hash. The end of the process frees all. */
static int time_copies(const void *argument, json_object *answer, struct error *error)
{
    CUdevice device;
    CUcontext context;
    CUdeviceptr memory;
    CUevent events[2];
    if (driver_start(NULL, error) < 0 ||
        find_gpu(*(const uint64_t *)argument, &device, error) < 0 ||
        driver_check(driver.primary_retain(&context, device), "open a context", error) < 0 ||
        driver_check(driver.context_push(context), "open a context", error) < 0 ||
        driver_check(driver.memory_allocate(&memory, 2 * BYTES), "allocate memory", error) < 0 ||
        driver_check(driver.event_create(&events[0], 0), "make an event", error) < 0 ||
        driver_check(driver.event_create(&events[1], 0), "make an event", error) < 0)
        return -1;
    float best_ms = INFINITY;
    for (size_t i = 0; i < COPIES; i++) {
        float ms;
        if (driver_check(time_copy(memory, events, &ms), "time a copy", error) < 0)
            return -1;
        best_ms = fminf(best_ms, ms);
    }
    record_put_integer(answer, "ns", (int64_t)(best_ms * 1e6));
    return 0;
}

void copy_speed_measure(struct copy_speed *speed, const struct profile_totals *totals)
{
    if (totals->most_bytes < LEAST_BYTES)
        return;
    if (totals->has_other_gpus) {
        error_format(&speed->failure, "the program used GPUs of several kinds");
        return;
    }
    uint64_t gpu = record_hash(totals->gpu_facts, JOURNAL_GPU);
    json_object *answer = ask_child(time_copies, &gpu, PATIENCE_S, "");
    int64_t ns = record_integer(answer, "ns");
    if (ns > 0)
        speed->bytes_per_us = 2e3 * (double)BYTES / (double)ns;
    else
        error_format(&speed->failure, "%s", record_text_or(answer, "failure", "it took no time"));
    json_object_put(answer);
}
