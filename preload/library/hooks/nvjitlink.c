/* Records what a program gives to nvJitLink. A link of LTO-IR gives either a cubin or PTX, so for a
 * new cubin it is made once more, with -ptx. */
#include "preload/library/hooks/compilers.h"

#include <errno.h>
#include <nvJitLink.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Of those that are under way at once. Further ones are not recorded. */
#define MOST_LINKS 256

enum {
    CREATE,
    ADD_DATA,
    ADD_FILE,
    COMPLETE,
    DESTROY,
    CUBIN_SIZE,
    CUBIN,
    PTX_SIZE,
    PTX,
    FUNCTION_COUNT
};

#define REAL(index, name) ((__typeof__(name) *)real[index])

/* Only the thread that has the handle uses the other members. */
struct link {
    _Atomic nvJitLinkHandle handle; /* Null while the record is free. */
    struct text_list options;
    struct blob *inputs;
    size_t input_count;
    nvJitLinkInputType type; /* Of all inputs. */
    bool is_mixed;           /* Then PTX would not stand for all of the cubin. */
};

static struct link links[MOST_LINKS];

static struct link *find_link(nvJitLinkHandle handle)
{
    for (size_t i = 0; handle && i < MOST_LINKS; i++)
        if (links[i].handle == handle)
            return &links[i];
    return NULL;
}

static void forget(struct link *link)
{
    if (!link)
        return;
    text_list_clear(&link->options);
    while (link->input_count)
        blob_clear(&link->inputs[--link->input_count]);
    free(link->inputs);
    link->inputs = NULL;
    link->is_mixed = false;
    link->handle = NULL;
}

static void record(nvJitLinkHandle handle, uint32_t count, const char **options)
{
    /* A program can also destroy a link through a function that has no hook. */
    forget(find_link(handle));
    for (struct link *link = links; link < links + MOST_LINKS; link++) {
        nvJitLinkHandle none = NULL;
        if (!atomic_compare_exchange_strong(&link->handle, &none, handle))
            continue;
        for (uint32_t i = 0; i < count; i++)
            text_list_add(&link->options, strdup(options[i]));
        /* Asking such a link for its cubin would be an error, which its log would show. */
        if (link->options.failed || text_list_has(&link->options, "-ptx"))
            forget(link);
        return;
    }
}

/* Takes the bytes, or else the path. */
static void add_input(struct link *link, nvJitLinkInputType type, const void *data, size_t size,
                      const char *path)
{
    if (!link)
        return;
    link->is_mixed |= (type != NVJITLINK_INPUT_PTX && type != NVJITLINK_INPUT_LTOIR) ||
                      (link->input_count && type != link->type);
    if (link->is_mixed)
        return;
    int saved_errno = errno;
    link->type = type;
    struct blob *inputs = reallocarray(link->inputs, link->input_count + 1, sizeof *inputs);
    struct blob input = {0};
    if (inputs)
        link->inputs = inputs;
    if (inputs && (path ? file_read(path, &input) : blob_fill(&input, data, size)) == 0)
        inputs[link->input_count++] = input;
    else
        forget(link);
    errno = saved_errno;
}

/* Empty where there is none. */
static struct blob fetch(void **real, nvJitLinkHandle handle, int size_function, int function)
{
    size_t size = 0;
    struct blob output = {0};
    if (REAL(size_function, nvJitLinkGetLinkedCubinSize)(handle, &size) == NVJITLINK_SUCCESS &&
        size && blob_fill(&output, NULL, size) == 0 &&
        REAL(function, nvJitLinkGetLinkedCubin)(handle, output.data) != NVJITLINK_SUCCESS)
        blob_clear(&output);
    return output;
}

static struct blob link_to_ptx(void **real, struct link *link)
{
    struct blob ptx = {0};
    nvJitLinkHandle handle;
    text_list_add(&link->options, strdup("-ptx"));
    if (link->options.failed ||
        REAL(CREATE, nvJitLinkCreate)(&handle, (uint32_t)link->options.count,
                                      (const char **)link->options.items) != NVJITLINK_SUCCESS)
        return ptx;
    nvJitLinkResult result = NVJITLINK_SUCCESS;
    for (size_t i = 0; result == NVJITLINK_SUCCESS && i < link->input_count; i++)
        result = REAL(ADD_DATA, nvJitLinkAddData)(handle, link->type, link->inputs[i].data,
                                                  link->inputs[i].size, "input");
    if (result == NVJITLINK_SUCCESS &&
        REAL(COMPLETE, nvJitLinkComplete)(handle) == NVJITLINK_SUCCESS)
        ptx = fetch(real, handle, PTX_SIZE, PTX);
    REAL(DESTROY, nvJitLinkDestroy)(&handle);
    return ptx;
}

static void keep_ptx(void **real, struct link *link)
{
    uint64_t hash;
    if (!compiler_needs_ptx(fetch(real, link->handle, CUBIN_SIZE, CUBIN), &hash))
        return;
    bool is_lto = !link->is_mixed && link->type == NVJITLINK_INPUT_LTOIR;
    struct blob ptx = is_lto ? link_to_ptx(real, link) : (struct blob){0};
    const char *const *options = (const char *const *)link->options.items;
    if (!is_lto)
        compiler_keep_ptx(hash, options, link->options.count, link->inputs,
                          link->is_mixed ? 0 : link->input_count);
    else if (ptx.size)
        compiler_keep_ptx(hash, options, link->options.count, &ptx, 1);
    blob_clear(&ptx);
}

static nvJitLinkResult create(void **real, nvJitLinkHandle *handle, uint32_t count,
                              const char **options)
{
    nvJitLinkResult result = REAL(CREATE, nvJitLinkCreate)(handle, count, options);
    if (result == NVJITLINK_SUCCESS)
        record(*handle, count, options);
    return result;
}

static nvJitLinkResult add_data(void **real, nvJitLinkHandle handle, nvJitLinkInputType type,
                                const void *data, size_t size, const char *name)
{
    nvJitLinkResult result = REAL(ADD_DATA, nvJitLinkAddData)(handle, type, data, size, name);
    if (result == NVJITLINK_SUCCESS)
        add_input(find_link(handle), type, data, size, NULL);
    return result;
}

static nvJitLinkResult add_file(void **real, nvJitLinkHandle handle, nvJitLinkInputType type,
                                const char *path)
{
    nvJitLinkResult result = REAL(ADD_FILE, nvJitLinkAddFile)(handle, type, path);
    if (result == NVJITLINK_SUCCESS)
        add_input(find_link(handle), type, NULL, 0, path);
    return result;
}

static nvJitLinkResult complete(void **real, nvJitLinkHandle handle)
{
    nvJitLinkResult result = REAL(COMPLETE, nvJitLinkComplete)(handle);
    int saved_errno = errno;
    struct link *link = find_link(handle);
    if (link && result == NVJITLINK_SUCCESS)
        keep_ptx(real, link);
    forget(link);
    errno = saved_errno;
    return result;
}

/* Forgets first: right after the call, another thread may get the same handle. */
static nvJitLinkResult destroy(void **real, nvJitLinkHandle *handle)
{
    forget(handle ? find_link(*handle) : NULL);
    return REAL(DESTROY, nvJitLinkDestroy)(handle);
}

#define HOOKS(release)                                                                             \
    static nvJitLinkResult create_##release(nvJitLinkHandle *handle, uint32_t count,               \
                                            const char **options)                                  \
    {                                                                                              \
        return create(nvjitlink_compiler.releases[release], handle, count, options);               \
    }                                                                                              \
    static nvJitLinkResult add_data_##release(nvJitLinkHandle handle, nvJitLinkInputType type,     \
                                              const void *data, size_t size, const char *name)     \
    {                                                                                              \
        return add_data(nvjitlink_compiler.releases[release], handle, type, data, size, name);     \
    }                                                                                              \
    static nvJitLinkResult add_file_##release(nvJitLinkHandle handle, nvJitLinkInputType type,     \
                                              const char *path)                                    \
    {                                                                                              \
        return add_file(nvjitlink_compiler.releases[release], handle, type, path);                 \
    }                                                                                              \
    static nvJitLinkResult complete_##release(nvJitLinkHandle handle)                              \
    {                                                                                              \
        return complete(nvjitlink_compiler.releases[release], handle);                             \
    }                                                                                              \
    static nvJitLinkResult destroy_##release(nvJitLinkHandle *handle)                              \
    {                                                                                              \
        return destroy(nvjitlink_compiler.releases[release], handle);                              \
    }
HOOKS(0)
HOOKS(1)

static const struct compiler_function functions[FUNCTION_COUNT] = {
    [CREATE] = {"nvJitLinkCreate", {create_0, create_1}},
    [ADD_DATA] = {"nvJitLinkAddData", {add_data_0, add_data_1}},
    [ADD_FILE] = {"nvJitLinkAddFile", {add_file_0, add_file_1}},
    [COMPLETE] = {"nvJitLinkComplete", {complete_0, complete_1}},
    [DESTROY] = {"nvJitLinkDestroy", {destroy_0, destroy_1}},
    [CUBIN_SIZE] = {.name = "nvJitLinkGetLinkedCubinSize"},
    [CUBIN] = {.name = "nvJitLinkGetLinkedCubin"},
    [PTX_SIZE] = {.name = "nvJitLinkGetLinkedPtxSize"},
    [PTX] = {.name = "nvJitLinkGetLinkedPtx"},
};

struct compiler nvjitlink_compiler = {.functions = functions, .function_count = FUNCTION_COUNT};
