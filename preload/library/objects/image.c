#include "preload/library/objects/image.h"

#include "preload/cuda/image_format.h"

#include <link.h>
#include <stdint.h>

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

void image_keep(struct image *image, const void *code, bool preserved)
{
    struct blob bytes = image_find_bytes(code);
    if (!bytes.size)
        return;
    /* Frameworks load hundreds of megabytes, so only what may vanish is copied. */
    if (preserved || is_constant(bytes))
        *image = (struct image){bytes, preserved ? IMAGE_PRESERVED : IMAGE_IN_OBJECT};
    else
        blob_fill(&image->bytes, bytes.data, bytes.size);
}

void image_keep_file(struct image *image, const char *path)
{
    file_read(path, &image->bytes);
}

const struct blob *image_bytes(const struct image *image)
{
    bool gone = image->home == IMAGE_IN_OBJECT && !is_constant(image->bytes);
    return image->bytes.size && !gone ? &image->bytes : NULL;
}

void image_clear(struct image *image)
{
    if (image->home == IMAGE_COPIED)
        blob_clear(&image->bytes);
    *image = (struct image){0};
}
