#include "preload/cuda/parameter_layout.h"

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
