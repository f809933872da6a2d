#include "preload/library/hooks/compilers.h"

#include "policy/base/hash.h"
#include "preload/cache/store.h"
#include "preload/common/options.h"
#include "preload/cuda/image_format.h"
#include "preload/library/core/real_driver.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <stdlib.h>

/* The policy is not read before the driver is loaded, which may be later. So any policy counts. */
static bool wants_ptx(void)
{
    const struct options *options = options_get();
    if (options->mode == MODE_OFF || options->mode == MODE_APPLY)
        return false;
    return options->profile || (options->policy && options->mode != MODE_OBSERVE);
}

/* Null unless the library that holds this function has them all. It stays loaded from then on. */
static void **list_functions(const struct compiler *compiler, const void *function)
{
    Dl_info object;
    void *library =
        dladdr(function, &object) ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void **list = library ? calloc(compiler->function_count, sizeof *list) : NULL;
    for (size_t i = 0; list && i < compiler->function_count; i++)
        if (!(list[i] = real_dlsym()(library, compiler->functions[i].name))) {
            free(list);
            list = NULL;
        }
    if (library && !list)
        dlclose(library);
    return list;
}

static void *find_release(struct compiler *compiler, size_t index, const void *function)
{
    for (size_t i = 0; i < COMPILER_RELEASES; i++) {
        void **none = NULL;
        void **list = compiler->releases[i] ? NULL : list_functions(compiler, function);
        if (list && !atomic_compare_exchange_strong(&compiler->releases[i], &none, list))
            free(list);
        if (!compiler->releases[i])
            return NULL;
        if (compiler->releases[i][index] == function)
            return compiler->functions[index].hooks[i];
    }
    return NULL;
}

void *compiler_find_hook(struct compiler *compiler, void *handle, const char *name)
{
    size_t index = 0;
    while (index < compiler->function_count && strcmp(compiler->functions[index].name, name) != 0)
        index++;
    if (index == compiler->function_count || !compiler->functions[index].hooks[0] ||
        handle == RTLD_NEXT || !wants_ptx())
        return NULL;
    int saved_errno = errno;
    void *function = real_dlsym()(handle, name);
    void *hook = function ? find_release(compiler, index, function) : NULL;
    dlerror();
    errno = saved_errno;
    return hook;
}

bool compiler_needs_ptx(struct blob cubin, uint64_t *cubin_hash)
{
    /* The same bytes as are hashed when it is loaded. */
    bool is_cubin = cubin.size && text_after(cubin.data, ELFMAG);
    *cubin_hash = is_cubin ? hash_bytes(0, cubin.data, image_find_bytes(cubin.data).size) : 0;
    blob_clear(&cubin);
    return is_cubin && cache_root() && !cache_has_ptx(*cubin_hash);
}

/* Empty for another option. A value may also be the next word. */
static const char *find_value(const char *const *options, size_t count, const char *name)
{
    const char *value = text_after(*options + strspn(*options, "- "), name);
    if (value && !*value && count > 1)
        return options[1];
    return value ? value + (*value == '=') : "";
}

/* The other options have left their mark in the PTX. NVRTC's own --fmad comes first, since one that
 * is meant for ptxas overrides it. */
static void append_ptxas_options(struct text_builder *line, const char *const *options,
                                 size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *value = find_value(options + i, count - i, "fmad");
        if (*value)
            text_append_format(line, "--fmad=%s ", value);
    }
    for (size_t i = 0; i < count; i++) {
        const char *value = find_value(options + i, count - i, "Xptxas");
        if (!*value)
            value = find_value(options + i, count - i, "ptxas-options");
        for (; *value; value += *value == ',') {
            int length = (int)strcspn(value, ",");
            text_append_format(line, "%.*s ", length, value);
            value += length;
        }
    }
}

void compiler_keep_ptx(uint64_t cubin_hash, const char *const *options, size_t option_count,
                       const struct blob *texts, size_t text_count)
{
    struct text_builder appendix = {0};
    if (text_count)
        append_ptxas_options(&appendix, options, option_count);
    else
        text_append_format(&appendix, "the kernel was linked at run time, and neither from PTX "
                                      "alone nor from LTO-IR alone");
    text_append(&appendix, "", 1);
    for (size_t i = 0; i < text_count; i++)
        text_append(&appendix, texts[i].data, strlen(texts[i].data) + 1);
    if (!appendix.failed)
        cache_store_ptx(cubin_hash, (struct blob){appendix.data, appendix.length});
    free(text_finish(&appendix));
}
