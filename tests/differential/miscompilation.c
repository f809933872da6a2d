#include "tests/differential/miscompilation.h"

#include "policy/base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Both builds must use the variables that the input's addresses lead to. */
static char *bind_variables(const struct test_kernel *kernel, const struct input *input)
{
    struct text_builder text = {0};
    text_append_format(&text, "#define VARIABLE(n) ((decltype(+buffer##n))ADDRESS##n)\n");
    for (unsigned i = 0; i < kernel->buffer_count; i++)
        text_append_format(&text, "#define ADDRESS%u %#" PRIx64 "\n", i, input->buffers[i].address);
    text_append_format(&text, "%s", kernel->source);
    return required(text_finish(&text));
}

static bool build_and_run(const struct worker *worker, const struct test_kernel *kernel,
                          struct input *input, bool is_unoptimised, struct outcome *outcome)
{
    struct error ignored = {0};
    struct blob cubin = {0};
    CUmodule module = NULL;
    struct device_launch launch = {.shape = input->shape, .arguments = input->arguments};
    char *source = bind_variables(kernel, input);
    struct nvrtc_job job = {.source = source,
                            .architecture = worker->device.architecture,
                            .fusing = FUSING_NONE,
                            .is_unoptimised = is_unoptimised,
                            .cubin = &cubin};
    bool failed = nvrtc_compile(worker->device_nvrtc, &job, &ignored) ||
                  device_load(&cubin, &module, &ignored) ||
                  device_function(module, kernel->symbol, &launch.function, &ignored) ||
                  device_run(&launch, input, outcome, &ignored);
    device_unload(module);
    blob_clear(&cubin);
    free(source);
    error_clear(&ignored);
    return !failed;
}

bool miscompilation_shows(struct worker *worker, const struct test_kernel *kernel,
                          struct input *input)
{
    struct device *device = &worker->device;
    return build_and_run(worker, kernel, input, true, &device->expected) &&
           build_and_run(worker, kernel, input, false, &device->actual) &&
           memcmp(device->expected.memory, device->actual.memory, input->memory_size) != 0;
}
