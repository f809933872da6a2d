#include "tests/sim/compiler/table.h"

#include "tests/sim/driver/device.h"

#include <stdlib.h>
#include <string.h>

char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

static bool is_kernel(const struct elf_file *survey, const Elf64_Sym *symbol)
{
    const Elf64_Shdr *section = elf_section(survey, symbol->st_shndx);
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && section &&
           section->sh_addralign == TABLE_KERNEL_ALIGNMENT;
}

static void erase_all(char *text, const char *word)
{
    size_t length = strlen(word);
    while ((text = strstr(text, word)))
        memmove(text, text + length, strlen(text + length) + 1);
}

static const char *find_parameters(const char *signature)
{
    const char *at = signature + strlen(signature);
    for (int depth = 0; at > signature;) {
        at--;
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            break;
    }
    return at;
}

/* A demangled signature is valid C++, and the cast picks among overloads. */
static void write_address(FILE *out, const char *symbol)
{
    int status;
    char *signature = symbol[0] == '_' ? __cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    /* No lambda can be spelt, so such a kernel must be `extern "C"` under its mangled name. */
    if (!signature || strstr(signature, "{lambda")) {
        fprintf(out, "&%s", symbol);
        free(signature);
        return;
    }
    erase_all(signature, "(anonymous namespace)::");
    const char *name = signature + (strncmp(signature, "void ", 5) == 0 ? 5 : 0);
    const char *parameters = find_parameters(name);
    fprintf(out, "static_cast<void (*)%s>(&%.*s)", parameters, (int)(parameters - name), name);
    free(signature);
}

/* A local variable's symbol begins with its function's. */
static size_t static_shared(const struct elf_file *survey, struct elf_symbols symbols,
                            const char *kernel)
{
    char *prefix;
    int length = strncmp(kernel, "_Z", 2) == 0
                     ? asprintf(&prefix, "_ZZ%sE", kernel + 2)
                     : asprintf(&prefix, "_ZZ%zu%sE", strlen(kernel), kernel);
    if (length < 0)
        return 0;
    size_t total = 0;
    for (size_t i = 0; i < symbols.count; i++)
        if (ELF64_ST_TYPE(symbols.items[i].st_info) == STT_TLS &&
            strncmp(elf_symbol_name(survey, symbols, i), prefix, (size_t)length) == 0)
            total += symbols.items[i].st_size;
    free(prefix);
    return total;
}

static bool write_kernel(FILE *out, const struct elf_file *survey, struct elf_symbols symbols,
                         size_t index)
{
    const char *symbol = elf_symbol_name(survey, symbols, index);
    size_t shared = static_shared(survey, symbols, symbol);
    if (shared > SIM_DEFAULT_SHARED) {
        fprintf(stderr, "error: kernel '%s' uses too much shared data (%zu bytes, %d max)\n",
                symbol, shared, SIM_DEFAULT_SHARED);
        return false;
    }
    char *name = elf_device_name(symbol);
    if (!name)
        return false;
    fputs("    sim_describe<", out);
    write_address(out, symbol);
    fprintf(out, ">(\"%s\", %lu, %zu),\n", name, symbols.items[index].st_value, shared);
    free(name);
    return true;
}

/* Every `extern __shared__` array is another name for the same bytes. */
static void write_dynamic_shared(FILE *out, const struct elf_file *survey,
                                 struct elf_symbols symbols)
{
    fputs("asm(R\"(.pushsection .tbss.dynamic, \"awT\", @nobits\n.balign 1024\n", out);
    size_t size = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym *symbol = &symbols.items[i];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_TLS || symbol->st_shndx != SHN_UNDEF)
            continue;
        fprintf(out, "%s:\n", elf_symbol_name(survey, symbols, i));
        size = SIM_MAX_SHARED;
    }
    fprintf(out, ".fill %zu\n.popsection)\");\n", size);
}

bool table_write(FILE *out, const struct elf_file *survey)
{
    struct elf_symbols symbols = elf_symbols(survey, ".symtab");
    write_dynamic_shared(out, survey, symbols);
    fputs("extern \"C\" constexpr sim_kernel " TABLE_SYMBOL "[] = {\n", out);
    for (size_t i = 0; i < symbols.count; i++)
        if (is_kernel(survey, &symbols.items[i]) && !write_kernel(out, survey, symbols, i))
            return false;
    fputs("    {},\n};\n", out);
    return true;
}
