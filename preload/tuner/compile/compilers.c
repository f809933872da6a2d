#include "preload/tuner/compile/compilers.h"

#include "preload/tuner/compile/nvcc_compile.h"
#include "preload/tuner/compile/nvrtc_compile.h"

/* A source may turn many of its candidates away, and nvcc would only be slower to say the same. */
static bool nvcc_would_agree(const struct compilation *compilation, const char *log)
{
    for (size_t i = 0; i < compilation->agreed_errors->count; i++)
        if (text_after(log, compilation->agreed_errors->items[i]))
            return true;
    return !strstr(log, NVRTC_MISSING_HEADER) &&
           (strstr(log, "static assertion failed") || strstr(log, "ptxas"));
}

/* Of a source with host headers, only nvcc can tell what is wrong. */
static void try_nvcc(const struct compilation *compilation, struct message *code,
                     struct error *error)
{
    struct message other;
    struct error cause = {0};
    if (nvcc_compile(compilation, &other, &cause) == 0) {
        message_clear(code);
        *code = other;
        record_put_flag(code->record, "nvcc", true);
        return;
    }
    const char *log = error_text(error);
    bool is_accidental = record_flag(other.record, "accidental");
    bool needs_nvcc = strstr(log, NVRTC_MISSING_HEADER) != NULL;
    size_t line = strcspn(log, "\n");
    if (is_accidental && needs_nvcc) {
        record_put_flag(code->record, "accidental", true);
        error_format(error, "%s\nNVRTC has no host headers, and nvcc cannot stand in: %s", log,
                     error_text(&cause));
    } else if (!is_accidental && (needs_nvcc || !compilation->nvrtc)) {
        record_put_flag(code->record, "accidental", false);
        error_format(error, "%s", error_text(&cause));
    } else if (!is_accidental && strncmp(log, error_text(&cause), line) == 0) {
        record_put(code->record, "agreed_error", json_object_new_string_len(log, (int)line));
    } else if (!is_accidental) {
        error_format(error, "%s\nnvcc gives:\n%s", log, error_text(&cause));
    }
    record_put_text(code->record, "failure", error_text(error));
    message_clear(&other);
    error_clear(&cause);
}

void compilers_run(const struct compilation *compilation, const char *absence, struct message *code)
{
    struct error error = {0};
    code->record = json_object_new_object();
    int result = compilation->nvrtc ? nvrtc_compile(compilation, code, &error)
                                    : error_set(&error, "%s", absence);
    if (result == 0)
        return;
    if (!compilation->nvrtc || !error.message)
        record_put_flag(code->record, "accidental", true);
    blob_clear(&code->blob);
    record_put_text(code->record, "failure", error_text(&error));
    if (compilation->inputs->source && !nvcc_would_agree(compilation, error_text(&error)))
        try_nvcc(compilation, code, &error);
    error_clear(&error);
}
