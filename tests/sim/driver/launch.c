/* Checks a launch as the driver does, and queues it with a copy of its arguments. */
#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/cost.h"
#include "tests/sim/driver/device.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/library.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/settings.h"
#include "tests/sim/driver/stream.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    PORTABLE_CLUSTER_SIZE = 8,
    MAX_CLUSTER_SIZE = 16,
};

/* Launch attributes that came after CUDA 13.0, and their values. */
enum {
    LAST_DRIVER_WITHOUT_MODES = 13000,
    ATTRIBUTE_CLUSTER_SIZE_MODE = 17,
    ATTRIBUTE_SHARED_MEMORY_MODE = 18,
};

enum mode {
    MODE_OF_FUNCTION,
    MODE_PORTABLE,
    MODE_NON_PORTABLE,
};

struct queued_launch {
    struct sim_grid grid;
    bool may_start_early;
    _Alignas(64) char arguments[];
};

struct request {
    struct sim_grid grid;
    struct sim_index cluster;
    bool has_cluster;
    unsigned dynamic_shared;
    enum mode cluster_mode, shared_mode;
    bool has_newer_attribute;
    CUevent event;
    bool may_start_early;
};

static int attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    int value = 0;
    sim_function_attribute(&value, attribute, function);
    return value;
}

static bool is_within(struct sim_index size, unsigned x, unsigned y, unsigned z)
{
    return size.x && size.y && size.z && size.x <= x && size.y <= y && size.z <= z;
}

static long shared_limit(CUfunction function, enum mode mode)
{
    if (mode == MODE_OF_FUNCTION)
        return attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    return (mode == MODE_PORTABLE ? SIM_DEFAULT_SHARED : SIM_MAX_SHARED) -
           (long)function->code->static_shared;
}

static bool block_fits(CUfunction function, size_t threads, size_t dynamic_shared, enum mode mode)
{
    return threads <= (size_t)attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) &&
           (long)dynamic_shared <= shared_limit(function, mode);
}

static size_t blocks_per_sm(CUfunction function, size_t threads, size_t dynamic_shared,
                            enum mode mode)
{
    if (!threads || !block_fits(function, threads, dynamic_shared, mode))
        return 0;
    size_t shared = function->code->static_shared + dynamic_shared + SIM_RESERVED_SHARED;
    size_t by_threads = SIM_SM_THREADS / roundup(threads, SIM_WARP_SIZE);
    return MIN(SIM_SM_BLOCKS, MIN(by_threads, SIM_SM_SHARED / shared));
}

CUresult sim_occupancy(int *blocks, CUfunction function, int threads, size_t dynamic_shared)
{
    if (!blocks || threads <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = sim_library_resolve(&function, sim_context_current());
    if (!result)
        *blocks = (int)blocks_per_sm(function, (size_t)threads, dynamic_shared, MODE_OF_FUNCTION);
    return result;
}

/* False if the launch names another cluster than the function requires. */
static bool settle_cluster(CUfunction function, struct request *request)
{
    struct sim_index required = {attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                                 attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                                 attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
    if (!required.x && !required.y && !required.z)
        return true;
    if (!request->has_cluster)
        request->cluster = required;
    return memcmp(&request->cluster, &required, sizeof required) == 0;
}

static bool cluster_fits(CUfunction function, const struct request *request)
{
    struct sim_index cluster = request->cluster, grid = request->grid.size;
    bool may_be_large =
        request->cluster_mode == MODE_OF_FUNCTION
            ? attribute_of(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
            : request->cluster_mode == MODE_NON_PORTABLE;
    unsigned limit = may_be_large ? MAX_CLUSTER_SIZE : PORTABLE_CLUSTER_SIZE;
    return is_within(cluster, limit, limit, limit) && sim_index_volume(cluster) <= limit &&
           grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0;
}

static CUresult check_shape(CUfunction function, struct request *request)
{
    const struct sim_grid *grid = &request->grid;
    size_t threads = sim_index_volume(grid->block_size);
    if (!is_within(grid->size, INT_MAX, SIM_MAX_GRID_YZ, SIM_MAX_GRID_YZ) ||
        !is_within(grid->block_size, SIM_MAX_BLOCK_THREADS, SIM_MAX_BLOCK_THREADS,
                   SIM_MAX_BLOCK_Z) ||
        !block_fits(function, threads, request->dynamic_shared, request->shared_mode))
        return CUDA_ERROR_INVALID_VALUE;
    if (!settle_cluster(function, request) || !cluster_fits(function, request))
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    size_t resident = SIM_SM_COUNT * blocks_per_sm(function, threads, request->dynamic_shared,
                                                   request->shared_mode);
    if (grid->cooperative && sim_index_volume(grid->size) > resident)
        return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    return CUDA_SUCCESS;
}

static struct request read_request(const CUlaunchConfig *config)
{
    struct request request = {
        .grid = {.size = {config->gridDimX, config->gridDimY, config->gridDimZ},
                 .block_size = {config->blockDimX, config->blockDimY, config->blockDimZ}},
        .cluster = {1, 1, 1},
        .dynamic_shared = config->sharedMemBytes,
    };
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        int id = (int)config->attrs[i].id;
        request.has_cluster |= id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        request.has_newer_attribute |= id >= ATTRIBUTE_CLUSTER_SIZE_MODE;
        if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            request.grid.cooperative = value->cooperative;
        else if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            request.cluster =
                (struct sim_index){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
        else if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            request.may_start_early = value->programmaticStreamSerializationAllowed;
        else if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
            request.event = value->programmaticEvent.event;
        else if (id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            request.event = value->launchCompletionEvent.event;
        else if (id == ATTRIBUTE_CLUSTER_SIZE_MODE)
            memcpy(&request.cluster_mode, value, sizeof request.cluster_mode);
        else if (id == ATTRIBUTE_SHARED_MEMORY_MODE)
            memcpy(&request.shared_mode, value, sizeof request.shared_mode);
    }
    return request;
}

static size_t arguments_size(const struct sim_kernel *code)
{
    if (!code->parameter_count)
        return 0;
    const struct sim_parameter *last = &code->parameters[code->parameter_count - 1];
    return last->offset + last->size;
}

static bool copy_packed(char *arguments, size_t size, void **extra)
{
    const void *buffer = NULL;
    const size_t *given = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            given = extra[1];
        else
            return false;
    }
    if (!buffer || !given)
        return size == 0;
    memcpy(arguments, buffer, MIN(size, *given));
    return true;
}

static bool copy_arguments(char *arguments, const struct sim_kernel *code, void **values,
                           void **extra)
{
    memset(arguments, 0, arguments_size(code));
    if (extra)
        return !values && copy_packed(arguments, arguments_size(code), extra);
    for (unsigned i = 0; i < code->parameter_count; i++) {
        if (!values || !values[i])
            return false;
        memcpy(arguments + code->parameters[i].offset, values[i], code->parameters[i].size);
    }
    return true;
}

static CUresult run_launch(struct sim_work *work, CUstream stream)
{
    const struct queued_launch *launch = (const void *)work->data;
    CUresult result =
        sim_executor_run(&stream->executor, &launch->grid, launch->arguments, &work->cost_ns);
    if (launch->may_start_early && stream->last_run == run_launch)
        work->cost_ns += sim_settings()->early_launch_ns - SIM_LAUNCH_NS;
    return result;
}

/* The arguments are followed by a pointer to each, for a graph's node. */
static void **list_arguments(struct sim_work *work, const struct sim_kernel *code)
{
    char *arguments = work->data + sizeof(struct queued_launch);
    void **list = (void **)(arguments + roundup(arguments_size(code), sizeof *list));
    for (unsigned i = 0; i < code->parameter_count; i++)
        list[i] = arguments + code->parameters[i].offset;
    return list;
}

static CUresult new_launch(struct sim_work **work, CUfunction function,
                           const struct request *request, void **values, void **extra)
{
    struct sim_grid grid = request->grid;
    const struct sim_kernel *code = function->code;
    grid.invoke = code->invoke;
    grid.shared_size = function->module->program.shared_size;
    grid.stack_limit = function->module->context->limits[CU_LIMIT_STACK_SIZE];
    struct queued_launch launch = {grid, request->may_start_early};
    *work = sim_work_new(run_launch, &launch, sizeof launch,
                         arguments_size(code) + (code->parameter_count + 1) * sizeof *values);
    if (!*work)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (copy_arguments((*work)->data + sizeof launch, code, values, extra))
        return CUDA_SUCCESS;
    sim_work_release(*work);
    return CUDA_ERROR_INVALID_VALUE;
}

/* The module's size tells kernels of one name apart. The file is opened each time, since a program
 * may close all its descriptors. How often the profiler's own kernel runs depends on real time. */
static void log_launch(CUfunction function, const struct request *request)
{
    const char *path = sim_settings()->launch_log;
    bool is_wanted = *path && strcmp(function->code->name, "ktune_profile_pause") != 0;
    FILE *log = is_wanted ? fopen(path, "ae") : NULL;
    if (!log)
        return;
    struct sim_index grid = request->grid.size, block = request->grid.block_size;
    fprintf(log, "%s module_kernels=%zu grid=%ux%ux%u block=%ux%ux%u shared=%u cluster=%zu%s%s\n",
            function->code->name, function->module->program.kernel_count, grid.x, grid.y, grid.z,
            block.x, block.y, block.z, request->dynamic_shared, sim_index_volume(request->cluster),
            request->grid.cooperative ? " cooperative" : "",
            request->may_start_early ? " early" : "");
    fclose(log);
}

static struct request read_node(const struct sim_node_content *content)
{
    const CUDA_KERNEL_NODE_PARAMS_v2 *kernel = &content->kernel;
    CUlaunchAttribute attributes[SIM_NODE_ATTRIBUTES];
    CUlaunchConfig config = {kernel->gridDimX,       kernel->gridDimY,   kernel->gridDimZ,
                             kernel->blockDimX,      kernel->blockDimY,  kernel->blockDimZ,
                             kernel->sharedMemBytes, .attrs = attributes};
    for (int id = 0; id < SIM_NODE_ATTRIBUTES; id++)
        if (content->attributes[id].clusterDim.x)
            attributes[config.numAttrs++] = (CUlaunchAttribute){.id = (CUlaunchAttributeID)id,
                                                                .value = content->attributes[id]};
    return read_request(&config);
}

CUresult sim_launch_prepare_node(struct sim_node_content *content)
{
    CUDA_KERNEL_NODE_PARAMS_v2 *kernel = &content->kernel;
    struct request request = read_node(content);
    CUfunction function = kernel->func ? kernel->func : (CUfunction)kernel->kern;
    CUcontext context = function && sim_function_exists(function) ? function->module->context
                        : kernel->ctx                             ? kernel->ctx
                                                                  : sim_context_current();
    CUresult result = sim_library_resolve(&function, context);
    if (!result)
        result = check_shape(function, &request);
    if (!result)
        result =
            new_launch(&content->work, function, &request, kernel->kernelParams, kernel->extra);
    if (result)
        return result;
    kernel->func = function;
    kernel->kern = sim_library_kernel_of(function);
    kernel->ctx = context;
    kernel->kernelParams = list_arguments(content->work, function->code);
    kernel->extra = NULL;
    return CUDA_SUCCESS;
}

CUresult sim_launch_submit_node(CUgraphNode node, bool starts_early, CUstream stream)
{
    struct request request = read_node(&node->content);
    request.may_start_early = starts_early;
    if (sim_function_exists(node->content.kernel.func))
        log_launch(node->content.kernel.func, &request);
    struct sim_work *work = sim_work_clone(node->content.work);
    if (work)
        ((struct queued_launch *)work->data)->may_start_early = starts_early;
    return sim_stream_submit(stream, work);
}

static CUresult capture_launch(CUstream stream, const CUlaunchConfig *config, CUfunction function,
                               void **values, void **extra)
{
    struct sim_node_content content = {
        .kernel = {function, config->gridDimX, config->gridDimY, config->gridDimZ,
                   config->blockDimX, config->blockDimY, config->blockDimZ, config->sharedMemBytes,
                   values, extra, .ctx = stream->context}};
    for (unsigned i = 0; i < config->numAttrs; i++)
        if ((int)config->attrs[i].id < SIM_NODE_ATTRIBUTES)
            content.attributes[config->attrs[i].id] = config->attrs[i].value;
    CUresult result = sim_launch_prepare_node(&content);
    return result ? result : sim_capture_add(stream->capture, CU_GRAPH_NODE_TYPE_KERNEL, &content);
}

CUresult sim_launch_configured(const CUlaunchConfig *config, CUfunction function, void **values,
                               void **extra)
{
    if (!config || (config->numAttrs && !config->attrs))
        return CUDA_ERROR_INVALID_VALUE;
    struct request request = read_request(config);
    if (request.has_newer_attribute && sim_settings()->driver_version <= LAST_DRIVER_WITHOUT_MODES)
        return CUDA_ERROR_INVALID_VALUE;
    CUstream stream = config->hStream;
    CUresult result = sim_stream_resolve(&stream);
    if (!result)
        result = sim_stream_wait_for_loads(stream->context);
    if (!result)
        result = sim_library_resolve(&function, stream->context);
    if (!result)
        result = check_shape(function, &request);
    if (!result && stream->capture)
        return capture_launch(stream, config, function, values, extra);
    struct sim_work *work;
    if (!result)
        result = new_launch(&work, function, &request, values, extra);
    if (!result)
        result = sim_stream_submit(stream, work);
    if (!result)
        log_launch(function, &request);
    return result || !request.event ? result : sim_event_record(request.event, stream);
}

CUresult sim_launch(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                    CUstream stream, void **values, void **extra)
{
    CUlaunchConfig config = {grid_x,  grid_y, grid_z, block_x, block_y,
                             block_z, shared, stream, NULL,    0};
    return sim_launch_configured(&config, function, values, extra);
}

CUresult sim_launch_cooperative(CUfunction function, unsigned grid_x, unsigned grid_y,
                                unsigned grid_z, unsigned block_x, unsigned block_y,
                                unsigned block_z, unsigned shared, CUstream stream, void **values)
{
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {grid_x,  grid_y, grid_z, block_x,      block_y,
                             block_z, shared, stream, &cooperative, 1};
    return sim_launch_configured(&config, function, values, NULL);
}
