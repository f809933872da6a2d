#include "preload/tuner/worker/bench.h"

#include "preload/common/request.h"
#include "preload/tuner/loading.h"

#include <stdlib.h>
#include <string.h>

static int fail_context(const struct bench *bench, CUresult result, struct error *error)
{
    if (job_is_from_file(bench->job))
        return error_set(error, "cannot open a context on the GPU: %s; try when it is free",
                         driver_result_name(result));
    return error_set(error, "cannot open a second context on the GPU: %s; " REQUEST_CAPTURE_ADVICE,
                     driver_result_name(result));
}

static int open_context(struct bench *bench, struct error *error)
{
    int count = 0;
    driver.device_get_count(&count);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        CUuuid uuid;
        if (driver.device_get(&bench->holdings.device, ordinal) != CUDA_SUCCESS ||
            driver.device_get_uuid(&uuid, bench->holdings.device) != CUDA_SUCCESS ||
            memcmp(&uuid, &bench->job->capture.gpu, sizeof uuid) != 0)
            continue;
        CUcontext context;
        CUresult result = driver.primary_retain(&context, bench->holdings.device);
        if (result == CUDA_SUCCESS)
            result = driver.context_push(context);
        return result == CUDA_SUCCESS ? toolbox_open(&bench->toolbox, bench->holdings.device, error)
                                      : fail_context(bench, result, error);
    }
    return error_set(error, "the tuner does not see the application's GPU; "
                            "has the application changed CUDA_VISIBLE_DEVICES?");
}

static int load_original(struct bench *bench, struct error *error)
{
    const struct capture *capture = &bench->job->capture;
    struct original *original = &bench->original;
    *original = (struct original){.layout = &capture->layout, .device = &capture->device};
    CUresult result = driver.module_load_data(&original->module, bench->job->request.blob.data);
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
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (driver_function_attribute(original->function, settings[i].attribute) !=
            settings[i].value)
            driver.function_set_attribute(original->function, settings[i].attribute,
                                          settings[i].value);
    return 0;
}

static int prepare_launch(struct bench *bench, struct error *error)
{
    const struct capture *capture = &bench->job->capture;
    const struct signature *signature = &bench->job->rule->signature;
    void **arguments = bench->arguments;
    if (blob_fill(&bench->packed, capture->arguments, capture->layout.bytes) < 0)
        return error_no_memory(error);
    layout_spread(&capture->layout, bench->packed.data, arguments);
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct field *field = &signature->fields[i];
        if (field->has_tuning_value)
            memcpy((char *)arguments[field->parameter] + field->offset, field->tuning_value,
                   field->size);
    }
    bench->launch = (struct launch){
        .function = bench->original.function,
        .shape = capture->shape,
        .stream = bench->toolbox.stream,
        .arguments = arguments,
        .attributes = capture->attributes,
        .attribute_count = capture->attribute_count,
    };
    return 0;
}

enum status bench_open(struct bench *bench, const struct job *job, struct error *error)
{
    *bench = (struct bench){.job = job,
                            .holdings.device = bench->holdings.device,
                            .toolbox = bench->toolbox,
                            .original_us = job->capture.observed_us};
    bool is_first = !bench->toolbox.stream;
    const char *driver_path = record_text_or(job->request.record, "driver", DRIVER_SONAME);
    if (is_first && loading_start_driver(driver_path, error) < 0)
        return STATUS_DECLINED;
    struct ranges runs = {0};
    enum status status = addresses_reserve(&job->capture, &bench->holdings, error);
    if (status == STATUS_OK &&
        ((is_first && open_context(bench, error) < 0) ||
         copies_open(&bench->copies, job, &bench->holdings, &bench->toolbox, error) < 0 ||
         addresses_map(&job->capture, &bench->copies.pieces, &bench->holdings, &runs, error) < 0 ||
         load_original(bench, error) < 0 ||
         segments_cut(&bench->segments, job, &runs, &bench->copies.pieces, bench->original.module,
                      error) < 0 ||
         toolbox_set_slots(&bench->toolbox, bench->segments.count, error) < 0 ||
         prepare_launch(bench, error) < 0))
        status = STATUS_DECLINED;
    free(runs.items);
    bench->cache_bytes =
        driver_device_attribute(bench->holdings.device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    return status;
}

bool bench_close(struct bench *bench)
{
    free(bench->segments.items);
    blob_clear(&bench->packed);
    return driver.stream_synchronize(bench->toolbox.stream) == CUDA_SUCCESS &&
           holdings_release(&bench->holdings) &&
           driver.module_unload(bench->original.module) == CUDA_SUCCESS;
}
