#include "preload/tuner/compile/nvrtc_headers.h"

#include "policy/base/file.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Under its absolute path a header still finds its neighbours. True if the file has a mark. */
static bool add_file(struct nvrtc_headers *headers, const char *path)
{
    struct blob contents;
    if (file_read(path, &contents) < 0)
        return false;
    const char *after_mark = text_after(contents.data, BYTE_ORDER_MARK);
    bool has_mark = after_mark != NULL;
    text_list_add(&headers->names, strdup(path));
    text_list_add(&headers->texts, strdup(has_mark ? after_mark : contents.data));
    blob_clear(&contents);
    return has_mark;
}

static bool always_leads_to(const struct source_files *files, const char *name, const char *path)
{
    for (size_t i = 0; i < files->include_names.count; i++)
        if (text_equals(files->include_names.items[i], name) &&
            !text_equals(files->include_paths.items[i], path))
            return false;
    return true;
}

/* NVRTC finds a header in memory only by the very name in the #include, wherever that stands. */
static void add_include_names(struct nvrtc_headers *headers, const struct source_files *files)
{
    for (size_t i = 0; i < files->include_names.count; i++) {
        const char *name = files->include_names.items[i];
        const char *path = files->include_paths.items[i];
        if (*path && !text_list_has(&headers->names, name) && always_leads_to(files, name, path)) {
            text_list_add(&headers->names, strdup(name));
            text_list_add(&headers->texts, text_format("#include \"%s\"\n", path));
        }
    }
}

int nvrtc_headers_fill(struct nvrtc_headers *headers, const struct build_inputs *inputs)
{
    *headers = (struct nvrtc_headers){0};
    if (!inputs->source)
        return 0;
    struct source_files files;
    int result = build_inputs_find_files(inputs, &files);
    bool has_mark = false;
    for (size_t i = 0; result == 0 && i < files.paths.count; i++)
        has_mark |= add_file(headers, files.paths.items[i]);
    if (has_mark)
        add_include_names(headers, &files);
    else
        nvrtc_headers_clear(headers);
    source_files_clear(&files);
    return headers->names.failed || headers->texts.failed ? -1 : result;
}

void nvrtc_headers_clear(struct nvrtc_headers *headers)
{
    text_list_clear(&headers->names);
    text_list_clear(&headers->texts);
}
