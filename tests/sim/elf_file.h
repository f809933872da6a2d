/* Reads the sections and symbols of a 64-bit ELF file in memory, within its bounds. */
#ifndef KTUNE_SIM_ELF_FILE_H
#define KTUNE_SIM_ELF_FILE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

/* The bytes are on the heap, and a zero follows them. */
struct elf_file {
    char *bytes;
    size_t size;
};

struct elf_symbols {
    const Elf64_Sym *items;
    size_t count;
    const Elf64_Shdr *names;
};

/* These two take any bytes. The rest need a file that elf_is_valid accepts. */
bool elf_read(struct elf_file *file, const char *path);
bool elf_copy(struct elf_file *file, const void *bytes, size_t size);

bool elf_is_valid(const struct elf_file *file);
const Elf64_Ehdr *elf_header(const struct elf_file *file);
/* NULL where the bytes, or the section, are not in the file. */
const void *elf_bytes(const struct elf_file *file, size_t offset, size_t size);
const Elf64_Shdr *elf_section(const struct elf_file *file, size_t index);
const Elf64_Shdr *elf_find_section(const struct elf_file *file, const char *name);
const char *elf_section_name(const struct elf_file *file, size_t index);
struct elf_symbols elf_symbols(const struct elf_file *file, const char *section_name);
const char *elf_symbol_name(const struct elf_file *file, struct elf_symbols symbols, size_t index);

/* A copy of a g++ symbol, spelt as nvcc does: without the mark of internal linkage. */
char *elf_device_name(const char *symbol);

#endif
