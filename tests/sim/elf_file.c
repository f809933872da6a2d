#include "tests/sim/elf_file.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool elf_read(struct elf_file *file, const char *path)
{
    *file = (struct elf_file){0};
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return false;
    struct stat status;
    if (fstat(fileno(stream), &status) == 0)
        file->bytes = calloc(1, (size_t)status.st_size + 1);
    if (file->bytes)
        file->size = fread(file->bytes, 1, (size_t)status.st_size, stream);
    fclose(stream);
    return file->bytes != NULL;
}

bool elf_copy(struct elf_file *file, const void *bytes, size_t size)
{
    *file = (struct elf_file){calloc(1, size + 1), size};
    if (file->bytes)
        memcpy(file->bytes, bytes, size);
    return file->bytes != NULL;
}

const Elf64_Ehdr *elf_header(const struct elf_file *file)
{
    return (const Elf64_Ehdr *)file->bytes;
}

const void *elf_bytes(const struct elf_file *file, size_t offset, size_t size)
{
    return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

static bool holds_table(const struct elf_file *file, size_t offset, size_t size)
{
    return offset % sizeof(Elf64_Addr) == 0 && elf_bytes(file, offset, size);
}

static bool holds_section(const struct elf_file *file, const Elf64_Shdr *section)
{
    if (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM ||
        section->sh_type == SHT_RELA)
        return holds_table(file, section->sh_offset, section->sh_size);
    return section->sh_type == SHT_NOBITS || elf_bytes(file, section->sh_offset, section->sh_size);
}

bool elf_is_valid(const struct elf_file *file)
{
    const Elf64_Ehdr *header = elf_bytes(file, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        !holds_table(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) ||
        !holds_table(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)))
        return false;
    for (size_t i = 0; i < header->e_shnum; i++)
        if (!holds_section(file, elf_section(file, i)))
            return false;
    return true;
}

const Elf64_Shdr *elf_section(const struct elf_file *file, size_t index)
{
    const Elf64_Ehdr *header = elf_header(file);
    if (index >= header->e_shnum)
        return NULL;
    return (const Elf64_Shdr *)(file->bytes + header->e_shoff) + index;
}

static const char *string_at(const struct elf_file *file, const Elf64_Shdr *table, size_t offset)
{
    if (!table || table->sh_type != SHT_STRTAB || offset >= table->sh_size)
        return "";
    return file->bytes + table->sh_offset + offset;
}

const char *elf_section_name(const struct elf_file *file, size_t index)
{
    const Elf64_Shdr *section = elf_section(file, index);
    const Elf64_Shdr *names = elf_section(file, elf_header(file)->e_shstrndx);
    return section ? string_at(file, names, section->sh_name) : "";
}

const Elf64_Shdr *elf_find_section(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < elf_header(file)->e_shnum; i++)
        if (strcmp(elf_section_name(file, i), name) == 0)
            return elf_section(file, i);
    return NULL;
}

struct elf_symbols elf_symbols(const struct elf_file *file, const char *section_name)
{
    const Elf64_Shdr *table = elf_find_section(file, section_name);
    if (!table || (table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM))
        return (struct elf_symbols){0};
    return (struct elf_symbols){(const Elf64_Sym *)(file->bytes + table->sh_offset),
                                table->sh_size / sizeof(Elf64_Sym),
                                elf_section(file, table->sh_link)};
}

const char *elf_symbol_name(const struct elf_file *file, struct elf_symbols symbols, size_t index)
{
    return index < symbols.count ? string_at(file, symbols.names, symbols.items[index].st_name)
                                 : "";
}

static char *skip_identifier(char *mangled)
{
    size_t length = strtoul(mangled, &mangled, 10);
    return mangled + strnlen(mangled, length);
}

char *elf_device_name(const char *symbol)
{
    char *name = strdup(symbol);
    if (!name || strncmp(name, "_Z", 2) != 0)
        return name;
    char *mark = name + 2;
    if (*mark == 'N')
        for (mark++; isdigit((unsigned char)*mark);)
            mark = skip_identifier(mark);
    if (*mark != 'L')
        return name;
    char *rest = mark + 1;
    bool is_plain_variable = mark == name + 2 && *skip_identifier(rest) == '\0';
    if (is_plain_variable)
        rest += strspn(rest, "0123456789");
    memmove(is_plain_variable ? name : mark, rest, strlen(rest) + 1);
    return name;
}
