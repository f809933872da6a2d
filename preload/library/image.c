#include "preload/library/image.h"

#include <elf.h>
#include <link.h>
#include <stdint.h>
#include <string.h>

#define WRAPPER_MAGIC 0x466243b1u
#define FATBIN_MAGIC 0xba55ed50u

struct wrapper {
    uint32_t magic;
    uint32_t version;
    const void *fatbin;
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t body_size;
};

static bool has_magic(const char *code, uint32_t magic)
{
    return memcmp(code, &magic, sizeof magic) == 0;
}

static size_t later(size_t end, size_t other)
{
    return other > end ? other : end;
}

/* The image may lie at any address, so headers are copied out. */
static size_t elf_size(const char *code)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    memcpy(&header, code, sizeof header);
    size_t count = header.e_shnum;
    if (!count && header.e_shoff) {
        memcpy(&section, code + header.e_shoff, sizeof section);
        count = section.sh_size;
    }
    size_t end = later(header.e_shoff + count * header.e_shentsize,
                       header.e_phoff + (size_t)header.e_phnum * header.e_phentsize);
    for (size_t i = 1; i < count; i++) {
        memcpy(&section, code + header.e_shoff + i * header.e_shentsize, sizeof section);
        /* NVIDIA's own section types include some that have a size and no contents. Those with
         * contents lie ahead of the section headers. */
        if (section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC)
            end = later(end, section.sh_offset + section.sh_size);
    }
    return end;
}

static size_t code_size(const char *code)
{
    if (has_magic(code, FATBIN_MAGIC)) {
        struct fatbin_header header;
        memcpy(&header, code, sizeof header);
        return header.header_size + header.body_size;
    }
    if (memcmp(code, ELFMAG, SELFMAG) == 0)
        return code[EI_CLASS] == ELFCLASS64 ? elf_size(code) : 0;
    return strlen(code);
}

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
    if (has_magic(code, WRAPPER_MAGIC)) {
        struct wrapper wrapper;
        memcpy(&wrapper, code, sizeof wrapper);
        code = wrapper.fatbin;
    }
    struct blob bytes = {(char *)code, code ? code_size(code) : 0};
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
