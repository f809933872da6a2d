#include "preload/tuner/compile/compilation.h"

#include <stdlib.h>

#define MAX_LOG_BYTES 4000

void compilation_list_options(const struct compilation *compilation, struct text_list *options)
{
    const struct build_inputs *inputs = compilation->inputs;
    bool has_architecture = false;
    for (size_t i = 0; i < inputs->options.count; i++) {
        const char *option = inputs->options.items[i];
        has_architecture |= text_after(option, "-arch") || text_after(option, "--gpu-architecture");
        /* NVRTC gets this one anyway, and nvcc does not know it. */
        if (!text_equals(option, "-default-device") &&
            !text_equals(option, "--device-as-default-execution-space"))
            text_list_add(options, strdup(option));
    }
    if (!has_architecture)
        text_list_add(options, text_format("-arch=sm_%d", (int)compilation->cc));
    for (size_t i = 0; i < inputs->directories.count; i++)
        text_list_add(options, text_format("--include-path=%s", inputs->directories.items[i]));
}

void compilation_add_symbol(json_object *record, const char *symbol, size_t length)
{
    const char *earlier = record_text(record, "function");
    char *all =
        text_format("%s%s%.*s", text_or_empty(earlier), earlier ? " " : "", (int)length, symbol);
    record_put_text(record, "function", all);
    free(all);
}

int compilation_fail_with_log(const char *log, struct error *error)
{
    size_t length = strnlen(log, MAX_LOG_BYTES);
    /* Neither half a character nor a last line break. */
    while (length && ((log[length] & 0xC0) == 0x80 || log[length - 1] == '\n'))
        length--;
    return error_set(error, "%.*s", (int)length, log);
}
