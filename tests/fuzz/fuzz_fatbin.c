/* The input is a module's image, in which the PTX of the kernel `scale` is sought. It also
 * serves as a cubin's appendix. */
#include "preload/cuda/image_format.h"
#include "preload/fatbin/find_ptx.h"
#include "tests/fuzz/support/fuzz.h"

#include <elf.h>
#include <string.h>

static void check_found(const struct found_ptx *found, unsigned architecture)
{
    fuzz_assert(found->text_count && strstr(found->texts[0].data, "scale"));
    fuzz_assert(found->architecture <= architecture);
    for (size_t i = 0; i < found->text_count; i++)
        fuzz_assert(strlen(found->texts[i].data) == found->texts[i].size);
    for (size_t i = 0; i < found->options.count; i++)
        fuzz_assert(*found->options.items[i] && !strchr(found->options.items[i], ' '));
}

static void search(const struct blob *image, unsigned architecture)
{
    struct found_ptx found;
    struct error error = {0};
    if (find_ptx(image, "scale", architecture, &found, &error) == 0)
        check_found(&found, architecture);
    else
        fuzz_assert(error.message && !found.texts && !found.options.count);
    found_ptx_clear(&found);
    error_clear(&error);
}

static void search_appendix(struct blob appendix)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr section;
    } cubin = {.header = {.e_ident = ELFMAG "\2",
                          .e_shoff = sizeof cubin.header,
                          .e_shentsize = sizeof cubin.section,
                          .e_shnum = 1}};
    struct blob joined;
    fuzz_assert(image_append(&joined, (struct blob){(char *)&cubin, sizeof cubin}, appendix) == 0);
    fuzz_assert(image_find_appendix(&joined).size == appendix.size);
    search(&joined, 90);
    blob_clear(&joined);
}

void fuzz_one(struct blob input)
{
    search(&input, 90);
    search(&input, 100);
    search_appendix(input);

    struct blob joined;
    fuzz_assert(image_join(&joined, input, (struct blob[]){input, input}, 2) == 0);
    search(&joined, 90);
    blob_clear(&joined);
}
