#include "preload/cuda/launch.h"

int parameter_layout_read(struct parameter_layout *layout, CUfunction handle, bool is_kernel,
                          struct error *error)
{
    layout->bytes = 0;
    for (layout->count = 0;; layout->count++) {
        size_t offset;
        size_t size;
        CUresult result =
            is_kernel
                ? driver.kernel_get_param_info((CUkernel)handle, layout->count, &offset, &size)
                : driver.function_get_param_info(handle, layout->count, &offset, &size);
        if (result == CUDA_ERROR_INVALID_VALUE)
            return 0;
        if (driver_check(result, "read the kernel's parameters", error) < 0)
            return -1;
        if (layout->count == SIGNATURE_MAX_PARAMETERS)
            return error_set(error, "the kernel has more than %d parameters",
                             SIGNATURE_MAX_PARAMETERS);
        layout->offsets[layout->count] = offset;
        layout->sizes[layout->count] = size;
        layout->bytes = offset + size;
    }
}

void parameter_layout_spread(const struct parameter_layout *layout, void *packed, void **arguments)
{
    for (size_t i = 0; i < layout->count; i++)
        arguments[i] = (char *)packed + layout->offsets[i];
}

atomic_uint launch_hazards;
const struct driver *launch_driver = &driver;

const CUlaunchAttribute *launch_find_unknown_attribute(const struct launch *launch)
{
    for (unsigned i = 0; i < launch->attribute_count; i++) {
        unsigned id = launch->attributes[i].id;
        if (id > LAUNCH_SHARED_CARVEOUT &&
            (id < LAUNCH_NVLINK_SCHEDULING || id > LAUNCH_SHARED_MEMORY_MODE))
            return &launch->attributes[i];
    }
    return NULL;
}

static bool is_passed_on(const CUlaunchAttribute *attribute, unsigned drop)
{
    switch ((int)attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        return false;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        return !(drop & LAUNCH_DROP_EARLY_START);
    case LAUNCH_PREFERRED_CLUSTER:
        return !(drop & LAUNCH_DROP_PREFERRED_CLUSTER);
    default:
        return true;
    }
}

CUresult launch_issue_with_attributes(const struct launch *launch, CUfunction function,
                                      const struct shape *shape, void **arguments, unsigned drop)
{
    if (launch->attribute_count > LAUNCH_MAX_ATTRIBUTES || launch_find_unknown_attribute(launch))
        return CUDA_ERROR_NOT_SUPPORTED;
    CUlaunchAttribute attributes[LAUNCH_MAX_ATTRIBUTES + 2];
    unsigned count = 0;
    for (unsigned i = 0; i < launch->attribute_count; i++)
        if (is_passed_on(&launch->attributes[i], drop))
            attributes[count++] = launch->attributes[i];
    if (shape->cooperative)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (launch_has_cluster(shape))
        attributes[count++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {shape->cluster[0], shape->cluster[1], shape->cluster[2]},
        };
    if (launch->recorder)
        return launch->recorder->launch(
            launch->recorder, &(struct launch){function, *shape, .arguments = arguments,
                                               .attributes = attributes, .attribute_count = count});
    CUlaunchConfig config = {
        .gridDimX = shape->grid[0],
        .gridDimY = shape->grid[1],
        .gridDimZ = shape->grid[2],
        .blockDimX = shape->block[0],
        .blockDimY = shape->block[1],
        .blockDimZ = shape->block[2],
        .sharedMemBytes = shape->shared,
        .hStream = launch->stream,
        .attrs = attributes,
        .numAttrs = count,
    };
    return launch_driver->launch_ex(&config, function, arguments, NULL);
}

/* Others may depend on when the kernel starts, as an event does that tells of that. */
static bool allows_overlap(const CUlaunchAttribute *attribute)
{
    switch ((int)attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
        return true;
    default:
        return false;
    }
}

/* In a graph, the edge into a node has the say. */
static bool may_overlap(const struct launch *launch)
{
    if (launch->recorder || launch_hazards == LAUNCH_HAZARD_ALL || launch->shape.cooperative ||
        launch->attribute_count >= LAUNCH_MAX_ATTRIBUTES)
        return false;
    for (unsigned i = 0; i < launch->attribute_count; i++)
        if (!allows_overlap(&launch->attributes[i]))
            return false;
    return true;
}

CUresult launch_issue_overlapping(const struct launch *launch, CUfunction function,
                                  const struct shape *shape, void **arguments)
{
    if (!may_overlap(launch))
        return launch_issue_as(launch, function, shape, arguments, LAUNCH_DROP_EARLY_START);
    CUlaunchAttribute attributes[LAUNCH_MAX_ATTRIBUTES];
    struct launch early = {.stream = launch->stream, .attributes = attributes};
    for (unsigned i = 0; i < launch->attribute_count; i++)
        if (is_passed_on(&launch->attributes[i], LAUNCH_DROP_EARLY_START))
            attributes[early.attribute_count++] = launch->attributes[i];
    attributes[early.attribute_count++] =
        (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                            .value.programmaticStreamSerializationAllowed = 1};
    return launch_issue_with_attributes(&early, function, shape, arguments, 0);
}
