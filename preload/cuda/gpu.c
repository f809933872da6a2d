#include "preload/cuda/gpu.h"

#include "policy/base/text.h"

#include <string.h>

char *gpu_describe(CUdevice device, const char *driver_path, CUuuid *uuid,
                   struct device_limits *limits)
{
    char model[256];
    int version;
    if (driver.device_get_uuid(uuid, device) != CUDA_SUCCESS ||
        driver.device_get_name(model, sizeof model, device) != CUDA_SUCCESS ||
        driver.get_version(&version) != CUDA_SUCCESS)
        return NULL;
    static const CUdevice_attribute asked[] = {
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
    };
    int values[COUNT_OF(asked)];
    for (size_t i = 0; i < COUNT_OF(asked); i++)
        if (driver.device_get_attribute(&values[i], asked[i], device) != CUDA_SUCCESS)
            return NULL;
    *limits = (struct device_limits){values[0], values[1] * 10 + values[2], values[3]};
    /* The file's name has the driver's own version, which the API does not tell. */
    return text_format("%s, %d SMs, CUDA %d, %s", model, values[0], version, basename(driver_path));
}

const char *gpu_obstacle(CUdevice device, bool beside_application)
{
    if (driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MPS_ENABLED))
        return "under MPS a trial's fault would reach other programs; " GPU_CAPTURE_ADVICE
               " without MPS";
    if (beside_application &&
        driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) != CU_COMPUTEMODE_DEFAULT)
        return "the GPU is in exclusive-process mode, and trials need a second "
               "process; " GPU_CAPTURE_ADVICE;
    return NULL;
}
