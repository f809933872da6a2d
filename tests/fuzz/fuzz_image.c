/* The input is a module's image: PTX, an ELF file or a fatbin. */
#include "preload/cuda/image_format.h"
#include "preload/cuda/image_variables.h"
#include "preload/library/objects/image.h"
#include "tests/fuzz/support/fuzz.h"

#include <elf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define FATBIN_START "\x50\xed\x55\xba"
#define WRAPPER_START "\xb1\x43\x62\x46"

/* Raises `end` to that of a table, if the table lies in the input. */
static bool reach(struct blob input, uint64_t start, uint64_t count, uint64_t size, uint64_t *end)
{
    if (start > input.size || (size && count > (input.size - start) / size))
        return false;
    if (start + count * size > *end)
        *end = start + count * size;
    return true;
}

static bool buffers_sections(struct blob input, const Elf64_Ehdr *header, uint64_t *end)
{
    Elf64_Shdr section;
    if (header->e_shentsize != sizeof section ||
        !reach(input, header->e_shoff, 1, sizeof section, &(uint64_t){0}))
        return false;
    memcpy(&section, input.data + header->e_shoff, sizeof section);
    uint64_t count = header->e_shnum || !header->e_shoff ? header->e_shnum : section.sh_size;
    bool whole = reach(input, header->e_shoff, count, sizeof section, end);
    for (uint64_t i = 1; whole && i < count; i++) {
        memcpy(&section, input.data + header->e_shoff + i * sizeof section, sizeof section);
        whole = section.sh_type == SHT_NOBITS || section.sh_type >= SHT_LOPROC ||
                reach(input, section.sh_offset, section.sh_size, 1, end);
    }
    return whole;
}

static bool buffers_elf(struct blob input, uint64_t *end)
{
    Elf64_Ehdr header;
    if (input.size < sizeof header)
        return false;
    memcpy(&header, input.data, sizeof header);
    return header.e_ident[EI_CLASS] != ELFCLASS64 ||
           (reach(input, header.e_phoff, header.e_phnum, header.e_phentsize, end) &&
            buffers_sections(input, &header, end));
}

static bool buffers_fatbin(struct blob input, uint64_t *end)
{
    struct {
        uint16_t start[3];
        uint16_t size;
        uint64_t body_size;
    } header;
    if (input.size < sizeof header)
        return false;
    memcpy(&header, input.data, sizeof header);
    return reach(input, header.size, header.body_size, 1, end);
}

/* The driver's calls give no length, so the library reads only what the driver has accepted. This
 * stands in for the driver: it accepts an image that is all there, and tells where it ends. */
static bool is_whole(struct blob input, uint64_t *end)
{
    *end = 0;
    if (text_after(input.data, ELFMAG))
        return buffers_elf(input, end);
    if (text_after(input.data, FATBIN_START))
        return buffers_fatbin(input, end);
    *end = strstr(input.data, ".version") ? strlen(input.data) : 0;
    return input.size >= strlen(WRAPPER_START) && !text_after(input.data, WRAPPER_START);
}

static void check_kept(const void *code, bool preserved, struct blob expected)
{
    struct image image = {0};
    image_keep(&image, code, preserved);
    const struct blob *kept = image_bytes(&image);
    fuzz_assert((kept ? kept->size : 0) == expected.size);
    fuzz_assert(!kept || memcmp(kept->data, expected.data, kept->size) == 0);
    image_clear(&image);
}

void fuzz_one(struct blob input)
{
    struct text_list names = {0};
    image_list_variables(&input, VARIABLES_ALL, &names);
    for (size_t i = 0; i < names.count; i++)
        fuzz_assert(*names.items[i] &&
                    memmem(input.data, input.size, names.items[i], strlen(names.items[i])));
    for (size_t i = 0; i < names.count; i++)
        free(variable_plain_name(names.items[i]));
    text_list_clear(&names);

    uint64_t end;
    if (!is_whole(input, &end))
        return;
    const struct {
        char start[8];
        const void *fatbin;
    } wrapper = {WRAPPER_START, input.data};
    check_kept(input.data, false, (struct blob){input.data, end});
    check_kept(&wrapper, true, (struct blob){input.data, end});
}
