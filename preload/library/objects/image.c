#include "preload/library/objects/image.h"

#include "policy/base/hash.h"
#include "policy/base/text.h"
#include "preload/cache/store.h"
#include "preload/cuda/image_format.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>

struct image_objects {
    struct blob *_Atomic joined;
    size_t count;
    struct blob fatbins[]; /* Not copies. */
};

struct holder_search {
    struct blob bytes;
    const char *found;
};

static int holds_constant(struct dl_phdr_info *object, size_t info_size, void *argument)
{
    (void)info_size;
    struct holder_search *search = argument;
    const struct blob *bytes = &search->bytes;
    uintptr_t address = (uintptr_t)bytes->data;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && address >= start &&
            address + bytes->size <= start + segment->p_memsz) {
            search->found = object->dlpi_name;
            return true;
        }
    }
    return false;
}

static bool is_constant(struct blob bytes)
{
    return dl_iterate_phdr(holds_constant, &(struct holder_search){.bytes = bytes});
}

const char *image_holder(const struct image *image)
{
    struct holder_search search = {.bytes = image->bytes};
    dl_iterate_phdr(holds_constant, &search);
    return search.found;
}

static struct image_objects *list_objects(const void *code)
{
    const void *const *fatbins = image_find_objects(code);
    size_t count = 0;
    while (fatbins && fatbins[count])
        count++;
    struct image_objects *objects =
        count ? calloc(1, sizeof *objects + count * sizeof(struct blob)) : NULL;
    for (size_t i = 0; objects && i < count; i++)
        objects->fatbins[objects->count++] = image_find_bytes(fatbins[i]);
    return objects;
}

static bool are_constant(const struct image_objects *objects)
{
    for (size_t i = 0; i < objects->count; i++)
        if (!is_constant(objects->fatbins[i]))
            return false;
    return true;
}

static void free_joined(struct blob *joined)
{
    if (joined)
        blob_clear(joined);
    free(joined);
}

/* Threads that capture launches may come here together. */
static const struct blob *join(struct blob linked, struct image_objects *objects)
{
    struct blob *first = NULL;
    struct blob *joined = calloc(1, sizeof *joined);
    if (!joined || image_join(joined, linked, objects->fatbins, objects->count) < 0 ||
        !atomic_compare_exchange_strong(&objects->joined, &first, joined))
        free_joined(joined);
    return objects->joined;
}

void image_keep(struct image *image, const void *code, bool preserved)
{
    struct blob bytes = image_find_bytes(code);
    if (!bytes.size) {
        image->obstacle = "the kernel's code is Tile IR or in another form that ktune cannot copy; "
                          "load it as a cubin or a fatbin";
        return;
    }
    /* Frameworks load hundreds of megabytes, so only what may vanish is copied. */
    if (preserved || is_constant(bytes))
        *image =
            (struct image){.bytes = bytes, .home = preserved ? IMAGE_PRESERVED : IMAGE_IN_OBJECT};
    else if (blob_fill(&image->bytes, bytes.data, bytes.size) < 0)
        return;
    image->objects = list_objects(code);
    if (image->objects && !preserved && !are_constant(image->objects))
        join(bytes, image->objects);
}

void image_keep_file(struct image *image, const char *path)
{
    file_read(path, &image->bytes);
}

void image_keep_jit_options(struct image *image, const struct settings *options, bool are_known)
{
    if (!image->bytes.size || text_after(image->bytes.data, ELFMAG))
        return;
    image->jit_options = *options;
    if (!are_known)
        image->obstacle = "the kernel's code was loaded with a JIT option that is newer than this "
                          "ktune, so trials would time other code; load it without, or as a cubin";
}

#define NUMBA_ADVICE                                                                               \
    CUBIN_WITHOUT_PTX "; if Numba cached it without ktune, delete the .nbi files in __pycache__ "  \
                      "or NUMBA_CACHE_DIR once"

/* By a part of the path of the library that loads the framework's cubins. */
static const struct {
    const char *loader;
    const char *reason;
} advice[] = {
    {"/cupy_backends/",
     CUBIN_WITHOUT_PTX "; if CuPy cached it without ktune, delete ~/.cupy/kernel_cache or "
                       "CUPY_CACHE_DIR once; with nvcc or -rdc, add -lineinfo"},
    {"/cuda/bindings/", NUMBA_ADVICE},
    {"/cuda/core/", NUMBA_ADVICE},
    {"/cuda_utils.",
     CUBIN_WITHOUT_PTX "; Triton stores it there unless TRITON_DISABLE_LINE_INFO is set"},
};

bool image_reason_is_advice(const char *reason)
{
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (strstr(reason, advice[i].reason))
            return true;
    return false;
}

/* As an appendix. Not a copy. */
static struct blob find_advice(const void *loader)
{
    Dl_info object;
    const char *path = loader && dladdr(loader, &object) ? text_or_empty(object.dli_fname) : "";
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (strstr(path, advice[i].loader))
            return (struct blob){(char *)advice[i].reason, strlen(advice[i].reason) + 1};
    return (struct blob){0};
}

/* Threads may come here together. */
static const struct blob *append_ptx(struct image *image)
{
    struct blob kept = {0};
    struct blob *first = NULL;
    struct blob *joined = calloc(1, sizeof *joined);
    struct blob appendix =
        cache_load_ptx(image_hash(image), &kept) ? kept : find_advice(image->loader);
    if (!joined || (appendix.size && image_append(joined, image->bytes, appendix) < 0) ||
        !atomic_compare_exchange_strong(&image->appended, &first, joined))
        free_joined(joined);
    blob_clear(&kept);
    return image->appended;
}

static bool is_present(const struct image *image)
{
    return image->bytes.size && (image->home != IMAGE_IN_OBJECT || is_constant(image->bytes));
}

const struct blob *image_bytes(const struct image *image)
{
    if (!is_present(image))
        return NULL;
    struct image_objects *objects = image->objects;
    const struct blob *joined = objects ? objects->joined : NULL;
    if (objects && !joined && (image->home == IMAGE_PRESERVED || are_constant(objects)))
        joined = join(image->bytes, objects);
    /* What lies in a program's constant data was not compiled at run time. */
    if (image->home != IMAGE_IN_OBJECT && text_after(image->bytes.data, ELFMAG))
        joined = image->appended ? image->appended : append_ptx((struct image *)image);
    return joined && joined->size ? joined : &image->bytes;
}

uint64_t image_hash(const struct image *image)
{
    return is_present(image) ? hash_bytes(0, image->bytes.data, image->bytes.size) : 0;
}

void image_clear(struct image *image)
{
    if (image->home == IMAGE_COPIED)
        blob_clear(&image->bytes);
    if (image->objects)
        free_joined(image->objects->joined);
    free(image->objects);
    free_joined(image->appended);
    *image = (struct image){0};
}
