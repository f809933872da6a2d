#include "preload/cuda/image_variables.h"

#include "policy/base/chars.h"
#include "policy/name_parts.h"
#include "preload/common/demangle.h"
#include "preload/cuda/image_format.h"

#include <elf.h>
#include <stdlib.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$"
#define SPACES " \t\r\n"

struct bytes {
    const char *data;
    size_t size;
};

struct listing {
    enum variable_kinds kinds;
    struct text_list *symbols;
};

/* Under -rdc, a static variable's symbol follows "__nv_static_N_", N characters and "_". */
static const char *skip_file_prefix(const char *symbol)
{
    const char *number = text_after(symbol, "__nv_static_");
    char *end;
    size_t length = number ? strtoul(number, &end, 10) : 0;
    return length && length < strlen(end) && strlen(end) - length > 2 ? end + length + 2 : symbol;
}

/* As the source spells it, without the scope that nvcc invents for each file. */
static char *qualified_name(const char *symbol)
{
    char *name = demangle(skip_file_prefix(symbol));
    const char *scope_end = name && text_after(name, "_INTERNAL_") ? strstr(name, "::") : NULL;
    if (scope_end)
        memmove(name, scope_end + 2, strlen(scope_end + 2) + 1);
    if (name)
        name_drop_unspelt(name);
    return name;
}

char *variable_plain_name(const char *symbol)
{
    char *name = qualified_name(symbol);
    if (!name)
        return NULL;
    struct name_parts parts = name_split(name);
    char *plain = strndup(name + parts.plain, parts.plain_end - parts.plain);
    free(name);
    return plain;
}

static bool starts_with_any(const char *name, const char *const *starts)
{
    while (*starts && !text_after(name, *starts))
        starts++;
    return *starts;
}

/* Strings and tables of the compiler, and the empty objects in the toolkit's headers. Programs use
 * two underscores and those namespaces for their own variables too. */
static bool is_toolkits(const char *name, bool is_one_byte)
{
    static const char *const compilers[] = {"$",          ".",         "__cuda", "__nv",
                                            "__unnamed_", "__const_$", "__cr_",  "__ktune_",
                                            "__UDT",      "__UFT",     NULL};
    static const char *const namespaces[] = {
        "cuda::", "cooperative_groups::", "cub::", "thrust::", "nv::", NULL};
    return !*name || starts_with_any(name, compilers) ||
           (is_one_byte && starts_with_any(name, namespaces));
}

static void add_symbol(struct text_list *symbols, const char *text, size_t length, bool is_one_byte)
{
    char *symbol = strndup(text, length);
    char *name = symbol ? qualified_name(symbol) : NULL;
    if (name && (is_toolkits(name, is_one_byte) || text_list_has(symbols, symbol)))
        free(symbol);
    else
        text_list_add(symbols, symbol);
    free(name);
}

static bool read_part(struct bytes file, uint64_t table, uint64_t index, void *part, size_t size)
{
    if (table > file.size || index >= (file.size - table) / size)
        return false;
    memcpy(part, file.data + table + index * size, size);
    return true;
}

/* The image ends with a zero byte, and so does each text. */
static const char *read_text(struct bytes file, const Elf64_Ehdr *header, size_t section,
                             uint32_t offset)
{
    Elf64_Shdr strings;
    bool is_there = read_part(file, header->e_shoff, section, &strings, sizeof strings) &&
                    strings.sh_offset < file.size && offset < file.size - strings.sh_offset;
    return is_there ? file.data + strings.sh_offset + offset : "";
}

/* Shared memory lasts for one block, and the first constant bank holds a launch's arguments. */
static bool holds_variables(const Elf64_Shdr *section, const char *name, enum variable_kinds kinds)
{
    if (text_after(name, ".nv.constant"))
        return kinds == VARIABLES_ALL && !text_after(name, ".nv.constant0");
    return section->sh_flags & SHF_WRITE && !(section->sh_flags & SHF_TLS) &&
           !text_after(name, ".nv.shared") && !text_after(name, ".nv.local");
}

static void list_symbols(struct bytes file, const Elf64_Ehdr *header, const Elf64_Shdr *table,
                         struct listing listing)
{
    Elf64_Shdr home;
    Elf64_Sym symbol;
    for (size_t i = 0; i < table->sh_size / sizeof symbol &&
                       read_part(file, table->sh_offset, i, &symbol, sizeof symbol);
         i++) {
        if (!symbol.st_size || symbol.st_shndx >= header->e_shnum ||
            !read_part(file, header->e_shoff, symbol.st_shndx, &home, sizeof home) ||
            !holds_variables(&home, read_text(file, header, header->e_shstrndx, home.sh_name),
                             listing.kinds))
            continue;
        const char *name = read_text(file, header, table->sh_link, symbol.st_name);
        add_symbol(listing.symbols, name, strlen(name), symbol.st_size == 1);
    }
}

static void list_elf(struct bytes file, struct listing listing)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    if (!read_part(file, 0, 0, &header, sizeof header))
        return;
    for (size_t i = 0;
         i < header.e_shnum && read_part(file, header.e_shoff, i, &section, sizeof section); i++)
        if (section.sh_type == SHT_SYMTAB)
            list_symbols(file, &header, &section, listing);
}

/* As in ".global .align 4 .u32 total;". The name is the first word that is no directive or number.
 * A parameter's ".ptr .global .align 4 x" has no type, and declares no variable. */
static void list_ptx(struct bytes text, struct listing listing)
{
    const char *word = text.data + strcspn(text.data, SPACES);
    bool has_type = false;
    for (word += strspn(word, SPACES); chars_is_one_of(*word, ".0123456789");) {
        has_type |= *word == '.' && chars_is_one_of(word[1], "bfsu");
        word += strcspn(word, SPACES);
        word += strspn(word, SPACES);
    }
    size_t length = strspn(word, NAME_CHARACTERS);
    if (has_type)
        add_symbol(listing.symbols, word, length, text_after(word + length, "[1];") != NULL);
}

static const char *find_from(const struct blob *image, const char *from, const char *mark)
{
    return memmem(from, (size_t)(image->data + image->size - from), mark, strlen(mark));
}

/* Within an instruction's name, a state space declares nothing. */
static void list_space(const struct blob *image, const char *space, struct listing listing)
{
    for (const char *at = image->data; (at = find_from(image, at, space)); at++)
        if ((at == image->data || !chars_is_word(at[-1])) &&
            chars_is_one_of(at[strlen(space)], SPACES))
            list_ptx((struct bytes){at, (size_t)(image->data + image->size - at)}, listing);
}

void image_list_variables(const struct blob *image, enum variable_kinds kinds,
                          struct text_list *symbols)
{
    struct listing listing = {kinds, symbols};
    for (const char *at = image->data; (at = find_from(image, at, ELFMAG)); at++)
        list_elf((struct bytes){at, (size_t)(image->data + image->size - at)}, listing);
    list_space(image, ".global", listing);
    if (kinds == VARIABLES_ALL)
        list_space(image, ".const", listing);
}

bool image_may_have_variables(const struct blob *image)
{
    struct text_list symbols = {0};
    image_list_variables(image, VARIABLES_ALL, &symbols);
    bool may_have = symbols.count || symbols.failed || image_is_fatbin(image);
    text_list_clear(&symbols);
    return may_have;
}
