#include "tests/sim/driver/program.h"

#include "tests/sim/driver/imports.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define HOST_PAGE_SIZE ((size_t)4096)
#define LARGEST_SEGMENT ((size_t)1 << 32)

static const Elf64_Phdr *segment_at(const struct elf_file *object, size_t index)
{
    const Elf64_Ehdr *header = elf_header(object);
    if (index >= header->e_phnum)
        return NULL;
    return (const Elf64_Phdr *)(object->bytes + header->e_phoff) + index;
}

static void *at(const struct sim_program *program, size_t offset, size_t size)
{
    bool inside = offset <= program->span.size && size <= program->span.size - offset;
    return inside ? (void *)(program->span.start + offset) : NULL;
}

static bool copy_segments(struct sim_program *program, const struct elf_file *object)
{
    const Elf64_Phdr *segment;
    size_t size = 0;
    for (size_t i = 0; (segment = segment_at(object, i)); i++) {
        if (segment->p_vaddr > LARGEST_SEGMENT || segment->p_memsz > LARGEST_SEGMENT ||
            segment->p_filesz > segment->p_memsz ||
            !elf_bytes(object, segment->p_offset, segment->p_filesz))
            return false;
        if (segment->p_type == PT_LOAD)
            size = MAX(size, roundup(segment->p_vaddr + segment->p_memsz, HOST_PAGE_SIZE));
        if (segment->p_type == PT_TLS)
            program->shared_size = roundup(segment->p_memsz, HOST_PAGE_SIZE);
    }
    if (!sim_space_take(&program->span, size, SIM_PAGE_SIZE, 0, PROT_READ | PROT_WRITE))
        return false;
    for (size_t i = 0; (segment = segment_at(object, i)); i++)
        if (segment->p_type == PT_LOAD)
            memcpy((char *)program->span.start + segment->p_vaddr,
                   object->bytes + segment->p_offset, segment->p_filesz);
    return true;
}

static bool protect_code(const struct sim_program *program, const struct elf_file *object)
{
    const Elf64_Phdr *segment;
    for (size_t i = 0; (segment = segment_at(object, i)); i++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            mprotect(at(program, segment->p_vaddr, 0), segment->p_memsz, PROT_READ | PROT_EXEC))
            return false;
    return true;
}

/* Code is linked with -Bsymbolic, so whatever still names a symbol is an import. */
static bool apply(const struct sim_program *program, const Elf64_Rela *relocation, const char *name)
{
    uint64_t value = 0;
    switch (ELF64_R_TYPE(relocation->r_info)) {
    case R_X86_64_NONE:
    case R_X86_64_DTPMOD64:
        return true;
    case R_X86_64_RELATIVE:
        value = program->span.start;
        break;
    case R_X86_64_64:
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT:
        value = (uintptr_t)sim_import(name);
        break;
    default:
        break;
    }
    void *place = at(program, relocation->r_offset, sizeof value);
    if (!value || !place)
        return false;
    value += (uint64_t)relocation->r_addend;
    memcpy(place, &value, sizeof value);
    return true;
}

static bool relocate(const struct sim_program *program, const struct elf_file *object)
{
    struct elf_symbols symbols = elf_symbols(object, ".dynsym");
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = elf_section(object, i)); i++) {
        if (section->sh_type != SHT_RELA)
            continue;
        const Elf64_Rela *relocations = (const Elf64_Rela *)(object->bytes + section->sh_offset);
        for (size_t j = 0; j < section->sh_size / sizeof *relocations; j++)
            if (!apply(program, &relocations[j],
                       elf_symbol_name(object, symbols, ELF64_R_SYM(relocations[j].r_info))))
                return false;
    }
    return true;
}

static bool list_kernels(struct sim_program *program, const struct elf_file *object)
{
    size_t entry = elf_header(object)->e_entry, size = sizeof(struct sim_kernel);
    if (!entry || entry % _Alignof(struct sim_kernel))
        return false;
    program->kernels = at(program, entry, size);
    for (const struct sim_kernel *kernel; (kernel = at(program, entry, size)); entry += size) {
        if (!kernel->name)
            return true;
        if (!at(program, (uintptr_t)kernel->name - program->span.start, 1))
            break;
        program->kernel_count++;
    }
    return false;
}

static bool list_variables(struct sim_program *program, const struct elf_file *object)
{
    struct elf_symbols symbols = elf_symbols(object, ".symtab");
    program->variables = calloc(symbols.count + 1, sizeof *program->variables);
    for (size_t i = 0; program->variables && i < symbols.count; i++) {
        const Elf64_Sym *symbol = &symbols.items[i];
        const char *section = elf_section_name(object, symbol->st_shndx);
        bool managed = strcmp(section, ".managed") == 0;
        if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT || !symbol->st_size ||
            !(managed || strcmp(section, ".data") == 0 || strcmp(section, ".bss") == 0))
            continue;
        struct sim_variable *variable = &program->variables[program->variable_count++];
        *variable = (struct sim_variable){
            .name = elf_device_name(elf_symbol_name(object, symbols, i)),
            .address = (CUdeviceptr)at(program, symbol->st_value, symbol->st_size),
            .size = symbol->st_size,
            .managed = managed,
        };
        if (!variable->name || !variable->address)
            return false;
    }
    return program->variables != NULL;
}

CUresult sim_program_load(struct sim_program *program, const struct elf_file *object)
{
    *program = (struct sim_program){0};
    if (elf_is_valid(object) && copy_segments(program, object) && relocate(program, object) &&
        protect_code(program, object) && list_kernels(program, object) &&
        list_variables(program, object))
        return CUDA_SUCCESS;
    sim_program_unload(program);
    return CUDA_ERROR_INVALID_IMAGE;
}

void sim_program_unload(struct sim_program *program)
{
    for (size_t i = 0; i < program->variable_count; i++)
        free(program->variables[i].name);
    free(program->variables);
    if (program->span.size)
        sim_space_give_back(&program->span);
    *program = (struct sim_program){0};
}

const struct sim_kernel *sim_program_kernel(const struct sim_program *program, const char *name)
{
    for (size_t i = 0; i < program->kernel_count; i++)
        if (strcmp(program->kernels[i].name, name) == 0)
            return &program->kernels[i];
    return NULL;
}

const struct sim_variable *sim_program_variable(const struct sim_program *program, const char *name)
{
    for (size_t i = 0; i < program->variable_count; i++)
        if (strcmp(program->variables[i].name, name) == 0)
            return &program->variables[i];
    return NULL;
}
