#include "tests/sim/driver/attributes.h"

#include "tests/sim/driver/device.h"

void sim_attributes_compile(struct sim_attributes *attributes, const struct sim_kernel *code,
                            unsigned count, const CUjit_option *options, void *const *values)
{
    for (unsigned i = 0; i < count; i++) {
        CUfunction_attribute attribute;
        if (options[i] == CU_JIT_MAX_REGISTERS)
            attribute = CU_FUNC_ATTRIBUTE_NUM_REGS;
        else if (options[i] == CU_JIT_MAX_THREADS_PER_BLOCK && !code->max_threads)
            attribute = CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
        else
            continue;
        int usual = 0, limit = (int)(uintptr_t)values[i];
        sim_attributes_get(attributes, code, attribute, &usual);
        attributes->values[attribute] = limit > 0 && limit < usual ? limit : usual;
        attributes->is_set[attribute] = true;
    }
}

CUresult sim_attributes_get(const struct sim_attributes *attributes, const struct sim_kernel *code,
                            CUfunction_attribute attribute, int *value)
{
    if (!value || attribute >= CU_FUNC_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    const int defaults[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] =
            code->max_threads ? (int)code->max_threads : SIM_MAX_BLOCK_THREADS,
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = (int)code->static_shared,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = 32,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = 90,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = 90,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] =
            SIM_DEFAULT_SHARED - (int)code->static_shared,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = -1,
    };
    *value = attributes->is_set[attribute] ? attributes->values[attribute] : defaults[attribute];
    return CUDA_SUCCESS;
}

static bool accepts(const struct sim_kernel *code, CUfunction_attribute attribute, int value)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return value >= 0 && value <= SIM_MAX_SHARED - (int)code->static_shared;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return value >= -1 && value <= 100;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        return value >= 0;
    default:
        return false;
    }
}

CUresult sim_attributes_set(struct sim_attributes *attributes, const struct sim_kernel *code,
                            CUfunction_attribute attribute, int value)
{
    if (!accepts(code, attribute, value))
        return CUDA_ERROR_INVALID_VALUE;
    attributes->values[attribute] = value;
    attributes->is_set[attribute] = true;
    return CUDA_SUCCESS;
}

CUresult sim_attributes_parameter(const struct sim_kernel *code, size_t index, size_t *offset,
                                  size_t *size)
{
    if (!offset || index >= code->parameter_count)
        return CUDA_ERROR_INVALID_VALUE;
    *offset = code->parameters[index].offset;
    if (size)
        *size = code->parameters[index].size;
    return CUDA_SUCCESS;
}
