#include "preload/fatbin/cubin.h"

#include "policy/base/base.h"

/* Up to this version of NVIDIA's ELF format, the header's flags hold the virtual architecture. */
#define LAST_VERSION_WITHOUT_NOTES 7

struct target_note {
    uint16_t version;
    uint16_t virtual_architecture;
};

/* The last five are offsets into the strings that follow. */
struct tool_note {
    uint32_t version;
    uint32_t object;
    uint32_t tool;
    uint32_t release;
    uint32_t branch;
    uint32_t options;
};

bool cubin_open(struct cubin *cubin, struct span file)
{
    Elf64_Ehdr *header = &cubin->header;
    Elf64_Shdr first;
    Elf64_Shdr names;
    cubin->file = file;
    if (!span_starts_with(file, ELFMAG) || !span_read(file, 0, header, sizeof *header) ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_shentsize != sizeof first ||
        !span_read(file, header->e_shoff, &first, sizeof first))
        return false;
    /* Numbers that are too large for the file's header are in the first section's. */
    uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
    uint64_t names_index = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    return count <= file.size / sizeof first &&
           span_part(file, header->e_shoff, count * sizeof first, &cubin->sections) &&
           span_read(cubin->sections, names_index * sizeof names, &names, sizeof names) &&
           span_part(file, names.sh_offset, names.sh_size, &cubin->names);
}

static bool next_section(const struct cubin *cubin, const char *prefix, size_t *position,
                         struct span *contents)
{
    Elf64_Shdr section;
    struct span name;
    while (span_read(cubin->sections, (*position)++ * sizeof section, &section, sizeof section))
        if (span_part(cubin->names, section.sh_name, strlen(prefix), &name) &&
            span_starts_with(name, prefix) &&
            span_part(cubin->file, section.sh_offset, section.sh_size, contents))
            return true;
    return false;
}

static bool find_section(const struct cubin *cubin, const char *prefix, struct span *contents)
{
    return next_section(cubin, prefix, &(size_t){0}, contents);
}

static bool take_note(struct span *notes, struct span *contents)
{
    Elf64_Nhdr header;
    struct span head;
    return span_read(*notes, 0, &header, sizeof header) &&
           span_take(notes, sizeof header + round_up(header.n_namesz, 4), &head) &&
           span_take(notes, round_up(header.n_descsz, 4), contents);
}

unsigned cubin_virtual_architecture(const struct cubin *cubin)
{
    if (cubin->header.e_ident[EI_ABIVERSION] <= LAST_VERSION_WITHOUT_NOTES)
        return cubin->header.e_flags >> 16 & 0xff;
    struct span notes;
    struct span contents;
    struct target_note note;
    /* The second name is that of CUDA 12. */
    bool is_recorded = (find_section(cubin, ".note.nv.cuinfo", &notes) ||
                        find_section(cubin, ".note.nv.cuver", &notes)) &&
                       take_note(&notes, &contents) && span_read(contents, 0, &note, sizeof note);
    return is_recorded ? note.virtual_architecture : 0;
}

bool cubin_next_ptx(const struct cubin *cubin, size_t *position, struct span *text)
{
    return next_section(cubin, ".nv_debug_ptx_txt", position, text);
}

static bool read_ptxas_note(struct span contents, struct span *options)
{
    struct tool_note note;
    if (!span_read(contents, 0, &note, sizeof note))
        return false;
    *options = span_string(contents, sizeof note + note.options);
    return span_starts_with(span_string(contents, sizeof note + note.tool), "ptxas");
}

bool cubin_options(const struct cubin *cubin, struct span *options)
{
    struct span notes;
    *options = (struct span){"", 0};
    if (!find_section(cubin, ".note.nv.tkinfo", &notes))
        return true;
    for (struct span contents, line; take_note(&notes, &contents);) {
        if (!read_ptxas_note(contents, &line))
            continue;
        if (options->size && !span_equals(*options, line))
            return false;
        *options = line;
    }
    return true;
}
