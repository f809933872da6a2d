#include "tests/differential/original.h"

#include <stdlib.h>
#include <string.h>

enum {
    TURING = 75,
};

/* Without ".rn" these are the instructions that nvcc writes by default. */
static void drop_roundings(struct blob *ptx)
{
    static const char *const rounded[] = {"\tmul.rn.f", "\tadd.rn.f", "\tsub.rn.f"};
    for (size_t i = 0; i < COUNT_OF(rounded); i++)
        for (char *at = ptx->data; (at = strstr(at, rounded[i]));) {
            memmove(at + 4, at + 1, 3);
            memset(at + 1, ' ', 3);
        }
}

/* The host fuses nothing, so the PTX must not either. */
static int compile_for_simulation(struct original *original, const struct worker *worker,
                                  struct nvrtc_job job, struct blob *image, struct error *error)
{
    job.fusing = FUSING_NONE;
    if (nvrtc_compile(worker->real_nvrtc, &job, error))
        return -1;
    if (original->fusing != FUSING_NONE)
        drop_roundings(&original->ptx);
    job =
        (struct nvrtc_job){.source = job.source, .architecture = job.architecture, .cubin = image};
    return nvrtc_compile(worker->device_nvrtc, &job, error);
}

static int compile(struct original *original, const struct worker *worker,
                   const struct test_kernel *kernel, struct blob *image, struct error *error)
{
    struct nvrtc_job job = {
        .source = kernel->source,
        .architecture = kernel->is_for_turing ? TURING : worker->device.architecture,
        .fusing = original->fusing,
        .include_path = worker->include_path,
        .ptx = &original->ptx,
    };
    if (worker->device.is_simulated)
        return compile_for_simulation(original, worker, job, image, error);
    /* The driver compiles PTX for an older target. */
    job.cubin = kernel->is_for_turing ? NULL : image;
    if (nvrtc_compile(worker->real_nvrtc, &job, error))
        return -1;
    if (!job.cubin && blob_fill(image, original->ptx.data, original->ptx.size))
        return error_no_memory(error);
    return 0;
}

static int load_module(struct original *original, const struct worker *worker,
                       const struct test_kernel *kernel, enum fusing fusing, struct error *error)
{
    struct blob image = {0};
    original_clear(original);
    original->fusing = fusing;
    bool failed = compile(original, worker, kernel, &image, error) ||
                  device_load(&image, &original->module, error);
    blob_clear(&image);
    if (failed)
        return -1;
    original->source = required(strdup(kernel->source));
    return 0;
}

int original_load(struct original *original, const struct worker *worker,
                  const struct test_kernel *kernel, enum fusing fusing, struct error *error)
{
    bool is_loaded = original->source && strcmp(original->source, kernel->source) == 0 &&
                     original->fusing == fusing;
    if (!is_loaded && load_module(original, worker, kernel, fusing, error))
        return -1;
    original->placement.heap = worker->device.heap;
    for (unsigned i = 0; i < kernel->buffer_count; i++) {
        char symbol[NAME_SIZE];
        snprintf(symbol, sizeof symbol, "buffer%u", i);
        if (buffer_is_variable(&kernel->buffers[i]) &&
            device_variable(original->module, symbol, &original->placement.variables[i], error))
            return -1;
    }
    return device_function(original->module, kernel->symbol, &original->function, error);
}

void original_clear(struct original *original)
{
    device_unload(original->module);
    blob_clear(&original->ptx);
    free(original->source);
    *original = (struct original){0};
}

bool original_may_fuse(const struct original *original)
{
    const char *ptx = original->ptx.data;
    return original->fusing == FUSING_ALLOWED && strstr(ptx, "mul.f") &&
           (strstr(ptx, "add.f") || strstr(ptx, "sub.f"));
}
