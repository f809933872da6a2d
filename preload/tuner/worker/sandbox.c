#include "preload/tuner/worker/sandbox.h"

#include "preload/cuda/gpu.h"

#include <stdlib.h>
#include <string.h>

static int fail_context(const struct sandbox *sandbox, CUresult result, struct error *error)
{
    if (sandbox->job->request.snapshot_offset)
        return error_set(error, "cannot open a context on the GPU: %s; try when it is free",
                         driver_result_name(result));
    return error_set(error, "cannot open a second context on the GPU: %s; " GPU_CAPTURE_ADVICE,
                     driver_result_name(result));
}

static int show_gpu(const char *prefix, const CUuuid *uuid, struct error *error)
{
    struct text_builder text = {0};
    text_append_format(&text, "%s", prefix);
    for (size_t i = 0; i < sizeof uuid->bytes; i++)
        text_append_format(&text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                           (unsigned char)uuid->bytes[i]);
    char *name = text_finish(&text);
    int result =
        name && setenv("CUDA_VISIBLE_DEVICES", name, true) == 0 ? 0 : error_no_memory(error);
    free(name);
    return result;
}

static int start_driver(struct sandbox *sandbox, struct error *error)
{
    const struct job *job = sandbox->job;
    if (job->request.gpu_prefix && show_gpu(job->request.gpu_prefix, &job->capture.gpu, error) < 0)
        return -1;
    if (driver_start(job->request.driver, error) == 0)
        return 0;
    sandbox->misses_gpu =
        error->code == CUDA_ERROR_NO_DEVICE || error->code == CUDA_ERROR_INVALID_DEVICE;
    return -1;
}

static int open_context(struct sandbox *sandbox, struct error *error)
{
    int count = 0;
    driver.device_get_count(&count);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        CUuuid uuid;
        if (driver.device_get(&sandbox->space.device, ordinal) != CUDA_SUCCESS ||
            driver.device_get_uuid(&uuid, sandbox->space.device) != CUDA_SUCCESS ||
            memcmp(&uuid, &sandbox->job->capture.gpu, sizeof uuid) != 0)
            continue;
        CUcontext context;
        CUresult result = driver.primary_retain(&context, sandbox->space.device);
        if (result == CUDA_SUCCESS)
            result = driver.context_push(context);
        return result == CUDA_SUCCESS ? gpu_ops_open(&sandbox->ops, sandbox->space.device, error)
                                      : fail_context(sandbox, result, error);
    }
    sandbox->misses_gpu = true;
    return error_set(error, "the tuner does not see the application's GPU; " GPU_CAPTURE_ADVICE);
}

/* Some limits are fixed once a kernel has used them, so a new worker may do what this one cannot.
 */
static enum status take_limits(struct sandbox *sandbox, bool is_first, struct error *error)
{
    size_t bytes;
    if (driver.context_get_limit(&bytes, CU_LIMIT_STACK_SIZE) == CUDA_SUCCESS)
        sandbox->own_stack = (struct settings){1, {{CU_LIMIT_STACK_SIZE, (int64_t)bytes}}};
    if (settings_apply_limits(&sandbox->job->capture.limits, error) == 0)
        return STATUS_OK;
    return is_first ? STATUS_DECLINED : STATUS_ADDRESS_TAKEN;
}

static int load_original(struct sandbox *sandbox, struct error *error)
{
    const struct capture *capture = &sandbox->job->capture;
    struct original *original = &sandbox->original;
    *original = (struct original){.layout = &capture->layout, .device = &capture->device};
    CUresult result = settings_load_module(&capture->jit_options, &original->module,
                                           sandbox->job->request.message.blob.data);
    if (result == CUDA_SUCCESS)
        result = driver.module_get_function(&original->function, original->module, capture->symbol);
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return error_set(error,
                         "the application's code cannot run on this GPU and driver (%s); tune on "
                         "the kind that the application runs on",
                         driver_result_name(result));
    if (driver_check(result, "load the application's kernel in the sandbox", error) < 0)
        return -1;
    const struct {
        CUfunction_attribute attribute;
        int value;
    } settings[] = {
        {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, capture->max_dynamic_shared},
        {CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, capture->large_clusters},
        {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, capture->shared_carveout},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (driver_function_attribute(original->function, settings[i].attribute) !=
            settings[i].value)
            driver.function_set_attribute(original->function, settings[i].attribute,
                                          settings[i].value);
    return settings_apply_attributes(&capture->function_attributes, original->function, error);
}

static int prepare_launch(struct sandbox *sandbox, struct error *error)
{
    const struct capture *capture = &sandbox->job->capture;
    const struct signature *signature = &sandbox->job->rule->signature;
    void **arguments = sandbox->arguments;
    if (blob_fill(&sandbox->packed, capture->arguments, capture->layout.bytes) < 0)
        return error_no_memory(error);
    parameter_layout_spread(&capture->layout, sandbox->packed.data, arguments);
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct field *field = &signature->fields[i];
        if (field->has_tuning_value)
            memcpy((char *)arguments[field->parameter] + field->offset, field->tuning_value,
                   field->size);
    }
    sandbox->launch = (struct launch){
        .function = sandbox->original.function,
        .shape = capture->shape,
        .stream = sandbox->ops.stream,
        .arguments = arguments,
        .attributes = capture->attributes,
        .attribute_count = capture->attribute_count,
    };
    return 0;
}

enum status sandbox_open(struct sandbox *sandbox, const struct job *job, struct error *error)
{
    *sandbox = (struct sandbox){.job = job,
                                .space.device = sandbox->space.device,
                                .ops = sandbox->ops,
                                .original_us = job->capture.observed_us};
    bool is_first = !sandbox->ops.stream;
    if (is_first && start_driver(sandbox, error) < 0)
        return STATUS_DECLINED;
    struct ranges runs = {0};
    enum status status = address_space_reserve(&job->capture, &sandbox->space, error);
    if (status == STATUS_OK && is_first && open_context(sandbox, error) < 0)
        status = STATUS_DECLINED;
    if (status == STATUS_OK)
        status = take_limits(sandbox, is_first, error);
    if (status == STATUS_OK &&
        (snapshot_view_open(&sandbox->view, job, &sandbox->space, &sandbox->ops, error) < 0 ||
         address_space_map(&job->capture, &sandbox->view.pieces, &sandbox->space, &runs, error) <
             0 ||
         load_original(sandbox, error) < 0 ||
         segments_cut(&sandbox->segments, job, &runs, &sandbox->view.pieces,
                      sandbox->original.module, error) < 0 ||
         gpu_ops_set_slots(&sandbox->ops, sandbox->segments.count, error) < 0 ||
         prepare_launch(sandbox, error) < 0))
        status = STATUS_DECLINED;
    free(runs.items);
    sandbox->cache_bytes =
        driver_device_attribute(sandbox->space.device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    return status;
}

/* Large stacks take gigabytes, which an idle worker must not keep. */
static bool shrink_stacks(const struct sandbox *sandbox)
{
    struct error error = {0};
    int result = settings_apply_limits(&sandbox->own_stack, &error);
    error_clear(&error);
    return result == 0;
}

bool sandbox_close(struct sandbox *sandbox)
{
    free(sandbox->segments.items);
    blob_clear(&sandbox->packed);
    return driver.stream_synchronize(sandbox->ops.stream) == CUDA_SUCCESS &&
           address_space_release(&sandbox->space) &&
           driver.module_unload(sandbox->original.module) == CUDA_SUCCESS && shrink_stacks(sandbox);
}
