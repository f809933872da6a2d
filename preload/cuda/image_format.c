#include "preload/cuda/image_format.h"

#include <elf.h>
#include <string.h>

#define WRAPPER_MAGIC 0x466243b1u
#define WRAPPER_WITH_OBJECTS 2
#define FATBIN_MAGIC 0xba55ed50u

struct wrapper {
    uint32_t magic;
    uint32_t version;
    const void *fatbin;
    const void *const *objects; /* In version 2. Ends with null. */
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t body_size;
};

/* The last bytes of an image with an appendix. */
struct appendix_end {
    uint64_t size;
    char mark[16];
};

static const struct appendix_end empty_appendix = {.mark = "ktune appendix"};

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
    /* PTX ends at a zero byte. Any other form may hold some. */
    return strstr(code, ".version") ? strlen(code) : 0;
}

bool image_is_fatbin(const struct blob *image)
{
    return image->size >= sizeof(uint32_t) && has_magic(image->data, FATBIN_MAGIC);
}

struct blob image_find_bytes(const void *code)
{
    if (has_magic(code, WRAPPER_MAGIC)) {
        struct wrapper wrapper;
        memcpy(&wrapper, code, offsetof(struct wrapper, objects));
        code = wrapper.fatbin;
    }
    return (struct blob){(char *)code, code ? code_size(code) : 0};
}

const void *const *image_find_objects(const void *code)
{
    struct wrapper wrapper;
    if (!has_magic(code, WRAPPER_MAGIC))
        return NULL;
    memcpy(&wrapper, code, offsetof(struct wrapper, objects));
    if (wrapper.version != WRAPPER_WITH_OBJECTS)
        return NULL;
    memcpy(&wrapper, code, sizeof wrapper);
    return wrapper.objects;
}

int image_join(struct blob *joined, struct blob linked, const struct blob *objects, size_t count)
{
    static const uint32_t mark[] = {WRAPPER_MAGIC, WRAPPER_WITH_OBJECTS};
    size_t size = linked.size + sizeof mark;
    for (size_t i = 0; i < count; i++)
        size += objects[i].size;
    if (blob_fill(joined, NULL, size) < 0)
        return -1;
    char *end = mempcpy(mempcpy(joined->data, linked.data, linked.size), mark, sizeof mark);
    for (size_t i = 0; i < count; i++)
        end = mempcpy(end, objects[i].data, objects[i].size);
    return 0;
}

int image_append(struct blob *joined, struct blob cubin, struct blob appendix)
{
    struct appendix_end last = empty_appendix;
    last.size = appendix.size;
    if (blob_fill(joined, NULL, cubin.size + appendix.size + sizeof last) < 0)
        return -1;
    char *end = mempcpy(joined->data, cubin.data, cubin.size);
    memcpy(mempcpy(end, appendix.data, appendix.size), &last, sizeof last);
    return 0;
}

struct blob image_find_appendix(const struct blob *image)
{
    struct appendix_end last;
    if (image->size < sizeof last)
        return (struct blob){0};
    size_t end = image->size - sizeof last;
    memcpy(&last, image->data + end, sizeof last);
    if (memcmp(last.mark, empty_appendix.mark, sizeof last.mark) != 0 || last.size > end)
        return (struct blob){0};
    return (struct blob){image->data + end - last.size, last.size};
}
