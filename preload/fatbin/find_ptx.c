#include "preload/fatbin/find_ptx.h"

#include "policy/base/chars.h"
#include "preload/cuda/image_format.h"
#include "preload/fatbin/cubin.h"
#include "preload/fatbin/fatbin.h"
#include "preload/fatbin/ptx_outline.h"

#include <stdlib.h>

#define MOST_TEXTS 4096
#define LONGEST_OPTIONS 4096

/* The library puts the first words of a version 2 wrapper between a linked fatbin and the fatbins
 * of its objects. */
static const uint32_t objects_mark[] = {0x466243b1, 2};

struct search {
    const char *symbol;
    unsigned architecture;
    struct found_ptx *found;
    struct error *error;
    size_t bytes_left;
    bool has_kernel;
    struct target target; /* Of the kernel's text. */
    /* Why the first fatbin without usable PTX has none. It matters if no other has the kernel. */
    struct error lack;
};

static int damaged(struct search *search, const char *what)
{
    return error_set(search->error, "the kernel's %s is damaged or in an unknown format", what);
}

static int ambiguous(struct search *search)
{
    return error_set(search->error, "the kernel's code was built in several ways that suit this "
                                    "GPU, and ktune cannot tell which one runs");
}

static int too_large(struct search *search)
{
    return error_set(search->error,
                     "the kernel's module is too large to recompile: over %d MiB or %d objects",
                     FIND_PTX_MAX_MIB, MOST_TEXTS);
}

static int reserve(struct search *search, uint64_t size)
{
    if (size > search->bytes_left)
        return too_large(search);
    search->bytes_left -= size;
    return 0;
}

static int expand(struct search *search, const struct fatbin_entry *entry, struct blob *contents)
{
    if (reserve(search, entry->expanded_size) < 0)
        return -1;
    return fatbin_expand(entry, contents, search->error);
}

static int copy(struct search *search, struct span bytes, struct blob *contents)
{
    if (reserve(search, bytes.size) < 0)
        return -1;
    return blob_fill(contents, bytes.data, bytes.size) < 0 ? error_no_memory(search->error) : 0;
}

static int note_lack(struct search *search, struct target wanted, bool has_other_ptx)
{
    const char *suffix = target_suffix(wanted);
    if (!search->lack.message)
        error_format(&search->lack,
                     "%s; build it with -gencode arch=compute_%u%s,code=compute_%u%s",
                     has_other_ptx ? "the kernel has PTX only for another target than the one that "
                                     "runs on this GPU"
                                   : "the kernel was built without PTX",
                     wanted.architecture, suffix, wanted.architecture, suffix);
    return 0;
}

/* A cubin's record of its options also has the target and the address size, with their values. */
static int split_options(struct search *search, struct span line)
{
    static const char *const left_out[] = {"-arch", "-m", NULL};
    struct text_list *words = &search->found->options;
    if (line.size > LONGEST_OPTIONS)
        return damaged(search, "list of options");
    char text[LONGEST_OPTIONS + 1] = {0};
    memcpy(text, line.data, line.size);
    char *place;
    for (char *word = strtok_r(text, " \t", &place); word; word = strtok_r(NULL, " \t", &place)) {
        if (chars_index(word, strlen(word), left_out) >= 0)
            strtok_r(NULL, " \t", &place);
        else
            text_list_add(words, strdup(word));
    }
    return words->failed ? error_no_memory(search->error) : 0;
}

/* Takes the text over. */
static int append(struct search *search, struct blob text)
{
    struct found_ptx *found = search->found;
    bool is_full = found->text_count == MOST_TEXTS;
    struct blob *texts =
        is_full ? NULL : reallocarray(found->texts, found->text_count + 1, sizeof text);
    if (!texts) {
        blob_clear(&text);
        return is_full ? too_large(search) : error_no_memory(search->error);
    }
    text.size = strlen(text.data);
    texts[found->text_count++] = text;
    found->texts = texts;
    return 0;
}

/* Takes the text over. A template's kernel may be defined in several objects. */
static int add_text(struct search *search, struct blob text, struct span options)
{
    struct target target;
    if (append(search, text) < 0)
        return -1;
    struct blob *texts = search->found->texts;
    struct blob *last = &texts[search->found->text_count - 1];
    if (!ptx_outline_target(last->data, &target))
        return damaged(search, "PTX");
    if (!ptx_outline_defines(last->data, search->symbol))
        return 0;
    if (search->has_kernel)
        return target_compare(target, search->target) == 0 ? 0 : ambiguous(search);
    search->has_kernel = true;
    search->target = target;
    struct blob defining = *last;
    *last = texts[0];
    texts[0] = defining;
    return split_options(search, options);
}

static int add_entry(struct search *search, const struct fatbin_entry *entry)
{
    struct blob text;
    return expand(search, entry, &text) < 0 ? -1 : add_text(search, text, entry->options);
}

static bool has_line_info(const struct cubin *cubin)
{
    return cubin_next_ptx(cubin, &(size_t){0}, &(struct span){0});
}

static int add_line_info(struct search *search, const struct cubin *cubin)
{
    struct span options;
    struct span stored;
    if (!cubin_options(cubin, &options))
        return ambiguous(search);
    for (size_t position = 0; cubin_next_ptx(cubin, &position, &stored);) {
        struct blob text;
        if (copy(search, stored, &text) < 0)
            return -1;
        for (size_t i = 0; i < text.size; i++)
            if (!text.data[i])
                text.data[i] = '\n';
        if (add_text(search, text, options) < 0)
            return -1;
    }
    return 0;
}

static bool has_ptx(struct span entries)
{
    for (struct fatbin_entry entry; fatbin_take_entry(&entries, &entry);)
        if (entry.kind == FATBIN_PTX)
            return true;
    return false;
}

/* A link with -dlto takes an object's LTO-IR, and nothing records whether it did. */
static bool has_other_lto_ir(struct span entries, struct target gpu, struct target source)
{
    struct fatbin_entry entry;
    return fatbin_choose(entries, FATBIN_LTO_IR, gpu, &entry) &&
           target_compare(entry.target, source) != 0;
}

static int add_source_of(struct search *search, struct span file, enum target_kind kind,
                         struct span entries, struct target gpu)
{
    struct cubin cubin;
    struct fatbin_entry entry;
    if (!cubin_open(&cubin, file))
        return damaged(search, "cubin");
    struct target source = {cubin_virtual_architecture(&cubin), kind};
    if (!source.architecture)
        return damaged(search, "cubin");
    size_t count = fatbin_find(entries, FATBIN_PTX, source, &entry);
    if (count > 1 || has_other_lto_ir(entries, gpu, source))
        return ambiguous(search);
    if (count)
        return add_entry(search, &entry);
    return has_line_info(&cubin) ? add_line_info(search, &cubin)
                                 : note_lack(search, source, has_ptx(entries));
}

static int add_compiled_by_driver(struct search *search, struct span entries, struct target gpu)
{
    struct fatbin_entry entry;
    size_t count = fatbin_choose(entries, FATBIN_PTX, gpu, &entry);
    if (!count)
        return note_lack(search, (struct target){gpu.architecture, TARGET_PLAIN}, has_ptx(entries));
    if (count > 1 || has_other_lto_ir(entries, gpu, entry.target))
        return ambiguous(search);
    return add_entry(search, &entry);
}

/* The driver and the linker both take a cubin where one suits, and else compile PTX. */
static int add_fatbin(struct search *search, struct span entries, struct target gpu)
{
    struct fatbin_entry entry;
    struct blob file;
    size_t count = fatbin_choose(entries, FATBIN_CUBIN, gpu, &entry);
    if (count != 1)
        return count ? ambiguous(search) : add_compiled_by_driver(search, entries, gpu);
    if (expand(search, &entry, &file) < 0)
        return -1;
    int result =
        add_source_of(search, (struct span){file.data, file.size}, entry.target.kind, entries, gpu);
    blob_clear(&file);
    return result;
}

/* The linker chose each object's code for the linked cubin's target, which may be older than the
 * GPU. Without such a cubin the driver links them for the GPU. */
static int add_objects(struct search *search, struct span linked, struct span objects,
                       struct target gpu)
{
    struct fatbin_entry cubin;
    struct target target = fatbin_choose(linked, FATBIN_CUBIN, gpu, &cubin) ? cubin.target : gpu;
    for (struct span entries; objects.size;) {
        if (!fatbin_take(&objects, &entries))
            return damaged(search, "fatbin");
        if (add_fatbin(search, entries, target) < 0)
            return -1;
    }
    return 0;
}

static int search_fatbin(struct search *search, struct span image)
{
    struct target gpu = {search->architecture, TARGET_EXACT};
    struct span entries;
    struct span mark;
    if (!fatbin_take(&image, &entries))
        return damaged(search, "fatbin");
    if (span_take(&image, sizeof objects_mark, &mark) &&
        memcmp(mark.data, objects_mark, mark.size) == 0)
        return add_objects(search, entries, image, gpu);
    return add_fatbin(search, entries, gpu);
}

static struct span take_text(struct span *rest)
{
    struct span text = span_string(*rest, 0);
    if (!span_take(rest, text.size + 1, &(struct span){0}))
        rest->size = 0;
    return text;
}

static int add_appendix(struct search *search, struct blob appendix)
{
    struct span rest = {appendix.data, appendix.size};
    struct span first = take_text(&rest);
    if (!rest.size)
        return error_set(search->error, "%.*s", (int)first.size, first.data);
    while (rest.size) {
        struct blob text;
        if (copy(search, take_text(&rest), &text) < 0 || add_text(search, text, first) < 0)
            return -1;
    }
    return 0;
}

static int search_cubin(struct search *search, struct span image)
{
    struct cubin cubin;
    if (!cubin_open(&cubin, image))
        return damaged(search, "cubin");
    if (has_line_info(&cubin))
        return add_line_info(search, &cubin);
    struct blob appendix = image_find_appendix(&(struct blob){(char *)image.data, image.size});
    if (appendix.size)
        return add_appendix(search, appendix);
    return error_set(search->error,
                     CUBIN_WITHOUT_PTX "; build it with -lineinfo, which stores the PTX there");
}

static int search_image(struct search *search, struct span image)
{
    struct blob text;
    if (span_starts_with(image, FATBIN_START))
        return search_fatbin(search, image);
    if (span_starts_with(image, ELFMAG))
        return search_cubin(search, image);
    if (!image.size)
        return damaged(search, "code");
    return copy(search, image, &text) < 0 ? -1 : add_text(search, text, (struct span){"", 0});
}

static int conclude(struct search *search)
{
    struct target target = search->target;
    if (!search->has_kernel && search->lack.message)
        return error_set(search->error, "%s", search->lack.message);
    if (!search->has_kernel)
        return error_set(search->error, "the module's PTX does not define the kernel");
    if (!target_suits(target, false, search->architecture))
        return error_set(search->error, "the kernel's PTX is for sm_%u%s, and this GPU is sm_%u",
                         target.architecture, target_suffix(target), search->architecture);
    search->found->architecture = target.architecture;
    search->found->is_specific = target.kind != TARGET_PLAIN;
    return 0;
}

int find_ptx(const struct blob *image, const char *symbol, unsigned architecture,
             struct found_ptx *found, struct error *error)
{
    *found = (struct found_ptx){0};
    struct search search = {
        .symbol = symbol,
        .architecture = architecture,
        .found = found,
        .error = error,
        .bytes_left = (size_t)FIND_PTX_MAX_MIB << 20,
    };
    int result = search_image(&search, (struct span){image->data, image->size});
    if (result == 0)
        result = conclude(&search);
    if (result < 0)
        found_ptx_clear(found);
    error_clear(&search.lack);
    return result;
}

void found_ptx_clear(struct found_ptx *found)
{
    for (size_t i = 0; i < found->text_count; i++)
        blob_clear(&found->texts[i]);
    free(found->texts);
    text_list_clear(&found->options);
    *found = (struct found_ptx){0};
}
