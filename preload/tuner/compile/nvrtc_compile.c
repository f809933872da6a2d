#include "preload/tuner/compile/nvrtc_compile.h"

#include "preload/tuner/compile/nvrtc_headers.h"

static void list_options(const struct compilation *compilation, struct text_list *options)
{
    const struct nvrtc *nvrtc = compilation->nvrtc;
    compilation_list_options(compilation, options);
    /* Functions without __device__, generic lambdas among them, would be errors. */
    text_list_add(options, strdup("-default-device"));
    /* To use its cache, NVRTC would start the driver in each compiler's process. */
    if (nvrtc->major > 12 || (nvrtc->major == 12 && nvrtc->minor >= 9))
        text_list_add(options, strdup("--no-cache"));
    for (size_t i = 0; i < nvrtc->headers.count; i++)
        text_list_add(options, text_format("--include-path=%s", nvrtc->headers.items[i]));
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
    compilation_fail_with_log(log.data, error);
    blob_clear(&log);
    return -1;
}

static void collect_ptx(const struct nvrtc *nvrtc, nvrtcProgram program, json_object *record)
{
    size_t size = 0;
    struct blob ptx = {0};
    if (nvrtc->ptx_size(program, &size) == NVRTC_SUCCESS && blob_fill(&ptx, NULL, size) == 0 &&
        nvrtc->ptx(program, ptx.data) == NVRTC_SUCCESS)
        record_put_text(record, "ptx", ptx.data);
    blob_clear(&ptx);
}

static int collect(const struct compilation *compilation, nvrtcProgram program,
                   const struct text_list *names, struct message *code, struct error *error)
{
    const struct nvrtc *nvrtc = compilation->nvrtc;
    if (compilation->wants_ptx)
        collect_ptx(nvrtc, program, code->record);
    size_t size = 0;
    if (nvrtc->cubin_size(program, &size) != NVRTC_SUCCESS || !size)
        return error_set(error, "NVRTC gave no cubin; an architecture in `options` must be sm_XX");
    if (blob_fill(&code->blob, NULL, size) < 0)
        return error_no_memory(error);
    nvrtcResult result = nvrtc->cubin(program, code->blob.data);
    for (size_t i = 0; result == NVRTC_SUCCESS && i < names->count; i++) {
        const char *symbol;
        if ((result = nvrtc->lowered_name(program, names->items[i], &symbol)) == NVRTC_SUCCESS)
            compilation_add_symbol(code->record, symbol, strlen(symbol));
    }
    return result == NVRTC_SUCCESS ? 0 : error_set(error, "%s", nvrtc->error_text(result));
}

static int compile(const struct compilation *compilation, const struct text_list *names,
                   struct message *code, struct error *error)
{
    const struct nvrtc *nvrtc = compilation->nvrtc;
    struct text_list options = {0};
    list_options(compilation, &options);
    struct nvrtc_headers headers;
    bool has_memory = nvrtc_headers_fill(&headers, compilation->inputs) == 0 && !options.failed;

    nvrtcProgram program = NULL;
    nvrtcResult result = has_memory ? nvrtc->create(&program, compilation->text, "candidate.cu",
                                                    (int)headers.names.count,
                                                    (const char *const *)headers.texts.items,
                                                    (const char *const *)headers.names.items)
                                    : NVRTC_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; result == NVRTC_SUCCESS && i < names->count; i++)
        result = nvrtc->add_name(program, names->items[i]);
    if (result == NVRTC_SUCCESS)
        result = nvrtc->compile(program, (int)options.count, (const char *const *)options.items);
    int outcome = result == NVRTC_SUCCESS ? collect(compilation, program, names, code, error)
                                          : explain(compilation, program, result, error);
    record_put_flag(code->record, "accidental",
                    result != NVRTC_ERROR_COMPILATION ? result != NVRTC_SUCCESS
                                                      : !nvrtc->headers.count);
    if (program)
        nvrtc->destroy(&program);

    nvrtc_headers_clear(&headers);
    text_list_clear(&options);
    return outcome;
}

int nvrtc_compile(const struct compilation *compilation, struct message *code, struct error *error)
{
    int result = compile(compilation, &compilation->names, code, error);
    if (result == 0 || !compilation->names.count || !compilation->name_is_guess)
        return result;
    blob_clear(&code->blob);
    return compile(compilation, &(struct text_list){0}, code, error);
}
