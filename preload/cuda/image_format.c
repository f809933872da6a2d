#include "preload/cuda/image_format.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$"

struct bytes {
    const char *data;
    size_t size;
};

/* The compiler's own are strings and tables, which nobody writes. */
static void add_name(struct text_list *names, const char *text, size_t length)
{
    char *name = strndup(text, length);
    if (name && (!*name || *name == '$' || text_after(name, "__") || strstr(name, "_INTERNAL_") ||
                 text_list_has(names, name)))
        free(name);
    else
        text_list_add(names, name);
}

static bool read_part(struct bytes file, uint64_t table, uint64_t index, void *part, size_t size)
{
    if (table > file.size || index >= (file.size - table) / size)
        return false;
    memcpy(part, file.data + table + index * size, size);
    return true;
}

static void list_symbols(struct bytes file, const Elf64_Ehdr *header, const Elf64_Shdr *table,
                         struct text_list *names)
{
    Elf64_Shdr strings;
    Elf64_Shdr home;
    Elf64_Sym symbol;
    if (!read_part(file, header->e_shoff, table->sh_link, &strings, sizeof strings) ||
        strings.sh_offset > file.size)
        return;
    for (size_t i = 0; i < table->sh_size / sizeof symbol &&
                       read_part(file, table->sh_offset, i, &symbol, sizeof symbol);
         i++) {
        uint64_t name = strings.sh_offset + symbol.st_name;
        if (symbol.st_size && name < file.size && symbol.st_shndx < header->e_shnum &&
            read_part(file, header->e_shoff, symbol.st_shndx, &home, sizeof home) &&
            (home.sh_flags & SHF_WRITE))
            add_name(names, file.data + name, file.size - name);
    }
}

static void list_elf(struct bytes file, struct text_list *names)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    if (!read_part(file, 0, 0, &header, sizeof header))
        return;
    for (size_t i = 0;
         i < header.e_shnum && read_part(file, header.e_shoff, i, &section, sizeof section); i++)
        if (section.sh_type == SHT_SYMTAB)
            list_symbols(file, &header, &section, names);
}

/* As in ".global .align 4 .u32 total;". The name is the first word that is no directive or number.
 */
static void list_ptx(struct bytes text, struct text_list *names)
{
    const char *word = text.data;
    while (*word == '.' || (*word >= '0' && *word <= '9')) {
        word += strcspn(word, " \t");
        word += strspn(word, " \t");
    }
    add_name(names, word, strspn(word, NAME_CHARACTERS));
}

static void at_each(const struct blob *image, const char *mark,
                    void (*list)(struct bytes, struct text_list *), struct text_list *names)
{
    const char *end = image->data + image->size;
    for (const char *at = image->data; (at = memmem(at, (size_t)(end - at), mark, strlen(mark)));
         at++)
        list((struct bytes){at, (size_t)(end - at)}, names);
}

void image_list_variables(const struct blob *image, struct text_list *names)
{
    at_each(image, ELFMAG, list_elf, names);
    at_each(image, ".global .", list_ptx, names);
}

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
