#include "preload/tuner/compile/nvrtc_compile.h"

#include <string.h>

#define MAX_LOG_BYTES 4000

static void list_options(const struct compilation *compilation, struct text_list *options)
{
    const struct build_inputs *inputs = compilation->inputs;
    bool has_architecture = false;
    for (size_t i = 0; i < inputs->options.count; i++) {
        const char *option = inputs->options.items[i];
        has_architecture |= text_after(option, "-arch") || text_after(option, "--gpu-architecture");
        text_list_add(options, strdup(option));
    }
    /* Functions without __device__, generic lambdas among them, would be errors. */
    if (!text_list_has(options, "-default-device"))
        text_list_add(options, strdup("-default-device"));
    /* To use its cache, NVRTC would start the driver in each compiler's process. */
    if (compilation->nvrtc->major > 12 || compilation->nvrtc->minor >= 9)
        text_list_add(options, strdup("--no-cache"));
    if (!has_architecture)
        text_list_add(options, text_format("-arch=sm_%d", (int)compilation->cc));
    const struct text_list *paths[] = {&inputs->directories, &compilation->nvrtc->headers};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        for (size_t j = 0; j < paths[i]->count; j++)
            text_list_add(options, text_format("--include-path=%s", paths[i]->items[j]));
}

static int explain(const struct compilation *compilation, nvrtcProgram program, nvrtcResult result,
                   struct error *error)
{
    const struct nvrtc *nvrtc = compilation->nvrtc;
    size_t size = 0;
    struct blob log = {0};
    if (!program || nvrtc->log_size(program, &size) != NVRTC_SUCCESS || size <= 1 ||
        blob_fill(&log, NULL, size) < 0 || nvrtc->log(program, log.data) != NVRTC_SUCCESS) {
        blob_clear(&log);
        return error_set(error, "%s", nvrtc->error_text(result));
    }
    size_t length = strnlen(log.data, MAX_LOG_BYTES);
    /* Neither half a character nor a last line break. */
    while (length && ((log.data[length] & 0xC0) == 0x80 || log.data[length - 1] == '\n'))
        length--;
    error_format(error, "%.*s", (int)length, log.data);
    if (strstr(log.data, NVRTC_MISSING_HEADER))
        error_format(error,
                     "%s\nNVRTC has no host headers: if the source needs one, build a cubin with "
                     "`nvcc -cubin -arch=sm_%d` and give that as the `source`",
                     error_text(error), (int)compilation->cc);
    blob_clear(&log);
    return -1;
}

static int collect(const struct nvrtc *nvrtc, nvrtcProgram program, const char *name,
                   struct message *code, struct error *error)
{
    size_t size = 0;
    if (nvrtc->cubin_size(program, &size) != NVRTC_SUCCESS || !size)
        return error_set(error, "NVRTC gave no cubin; an architecture in `options` must be sm_XX");
    if (blob_fill(&code->blob, NULL, size) < 0)
        return error_no_memory(error);
    const char *symbol = NULL;
    nvrtcResult result = nvrtc->cubin(program, code->blob.data);
    if (result == NVRTC_SUCCESS && name)
        result = nvrtc->lowered_name(program, name, &symbol);
    record_put_text(code->record, "function", symbol);
    return result == NVRTC_SUCCESS ? 0 : error_set(error, "%s", nvrtc->error_text(result));
}

static int compile(const struct compilation *compilation, const char *name, struct message *code,
                   struct error *error)
{
    const struct nvrtc *nvrtc = compilation->nvrtc;
    struct text_list options = {0};
    list_options(compilation, &options);

    nvrtcProgram program = NULL;
    nvrtcResult result =
        !options.failed ? nvrtc->create(&program, compilation->text, "candidate.cu", 0, NULL, NULL)
                        : NVRTC_ERROR_OUT_OF_MEMORY;
    if (result == NVRTC_SUCCESS && name)
        result = nvrtc->add_name(program, name);
    if (result == NVRTC_SUCCESS)
        result = nvrtc->compile(program, (int)options.count, (const char *const *)options.items);
    int outcome = result == NVRTC_SUCCESS ? collect(nvrtc, program, name, code, error)
                                          : explain(compilation, program, result, error);
    record_put_flag(code->record, "accidental",
                    result != NVRTC_ERROR_COMPILATION ? result != NVRTC_SUCCESS
                                                      : !nvrtc->headers.count);
    if (program)
        nvrtc->destroy(&program);

    text_list_clear(&options);
    return outcome;
}

int nvrtc_compile(const struct compilation *compilation, struct message *code, struct error *error)
{
    int result = compile(compilation, compilation->name, code, error);
    if (result == 0 || !compilation->name || !compilation->name_is_guess)
        return result;
    blob_clear(&code->blob);
    return compile(compilation, NULL, code, error);
}
