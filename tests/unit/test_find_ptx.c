/* Finding a kernel's PTX in the images that tests/fatbin/fatbin.mk has nvcc make. */
#include "policy/base/hash.h"
#include "preload/cuda/image_format.h"
#include "preload/fatbin/fatbin.h"
#include "preload/fatbin/find_ptx.h"
#include "preload/library/objects/image.h"
#include "tests/unit/support/unit.h"

#include <cuda.h>
#include <elf.h>
#include <stdlib.h>

#define HEAD ".version 8.0\n.target sm_80\n"
#define FIRST_ENTRY 16
#define EXPANDED_SIZE (FIRST_ENTRY + 56)

struct wrapper {
    uint32_t magic;
    uint32_t version;
    const void *fatbin;
    const void *const *objects;
};

static const struct wrapper *wrappers[2];
static size_t wrapper_count;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
void **__real___cudaRegisterFatBinary(void *wrapper);
void **__wrap___cudaRegisterFatBinary(void *wrapper);

void **__wrap___cudaRegisterFatBinary(void *wrapper)
{
    if (wrapper_count < COUNT_OF(wrappers))
        wrappers[wrapper_count++] = wrapper;
    return __real___cudaRegisterFatBinary(wrapper);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* In the order of the link. */
#define RDC_WRAPPER (wrappers[0])
#define LTO_WRAPPER (wrappers[1])

static struct blob text_image(const char *text)
{
    return (struct blob){(char *)text, strlen(text)};
}

static void free_found(void *found)
{
    found_ptx_clear(found);
    free(found);
}

static const struct found_ptx *find(struct blob image, const char *symbol, unsigned architecture)
{
    struct found_ptx *found = unit_defer(free_found, calloc(1, sizeof *found));
    struct error error = {0};
    if (find_ptx(&image, symbol, architecture, found, &error) < 0)
        unit_fail("declined: %s", error_text(&error));
    return found;
}

static const char *decline(struct blob image, const char *symbol, unsigned architecture)
{
    struct found_ptx found;
    struct error error = {0};
    assert_int_equal(find_ptx(&image, symbol, architecture, &found, &error), -1);
    assert_int_equal(found.text_count, 0);
    return unit_keep(error.message);
}

static const char *options_of(const struct found_ptx *found)
{
    return unit_join(&found->options, "[", "]");
}

static void change_kind(struct blob image, unsigned kind, enum target_kind target, char new_kind)
{
    struct span entries;
    assert_true(fatbin_take(&(struct span){image.data, image.size}, &entries));
    char *start = (char *)entries.data;
    for (struct fatbin_entry entry; fatbin_take_entry(&entries, &entry);) {
        if (entry.kind == kind && entry.target.kind == target)
            *start = new_kind;
        start = (char *)entries.data;
    }
}

static void the_text_is_that_of_the_code_that_runs(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        unsigned gpu;
        unsigned architecture;
        bool is_specific;
    } cases[] = {
        {"lz4.fatbin", 90, 90, false},          {"zstd.fatbin", 90, 90, false},
        {"plain.fatbin", 80, 80, false},        {"plain.fatbin", 86, 80, false},
        {"plain.fatbin", 90, 80, false},        {"specific.fatbin", 90, 90, true},
        {"specific.fatbin", 100, 90, false},    {"other_target.fatbin", 100, 80, false},
        {"older_source.fatbin", 90, 80, false}, {"older_source.fatbin", 100, 90, false},
        {"line_info.fatbin", 90, 90, false},    {"line_info.cubin", 90, 90, false},
        {"text.ptx", 120, 90, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct found_ptx *found = find(unit_image(cases[i].name), "scale", cases[i].gpu);
        assert_int_equal(found->text_count, 1);
        assert_int_equal(found->architecture, cases[i].architecture);
        assert_int_equal(found->is_specific, cases[i].is_specific);
        assert_int_equal(found->texts[0].size, strlen(found->texts[0].data));
        unit_assert_contains(found->texts[0].data, unit_format(" %u0000;\n", found->architecture));
        unit_assert_contains(found->texts[0].data, "ret;\n");
    }
}

static void both_compressions_are_among_the_images(void **state)
{
    (void)state;
    static const char zstd_frame[] = "\x28\xb5\x2f\xfd";
    struct blob lz4 = unit_image("lz4.fatbin");
    struct blob zstd = unit_image("zstd.fatbin");
    struct span entries;
    assert_true(fatbin_take(&(struct span){lz4.data, lz4.size}, &entries));
    for (struct fatbin_entry entry; fatbin_take_entry(&entries, &entry);) {
        assert_true(entry.stored.size < entry.expanded_size);
        assert_false(span_starts_with(entry.stored, zstd_frame));
    }
    if (CUDA_VERSION >= 12080)
        assert_non_null(memmem(zstd.data, zstd.size, zstd_frame, strlen(zstd_frame)));
}

static void a_decline_says_what_to_change(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        unsigned gpu;
        const char *message;
    } cases[] = {
        {"no_ptx.fatbin", 90,
         "without PTX; build it with -gencode arch=compute_80,code=compute_80"},
        {"other_target.fatbin", 90, "only for another target"},
        {"other_target.fatbin", 90, "-gencode arch=compute_90,code=compute_90"},
        {"zstd.fatbin", 86, "-gencode arch=compute_86,code=compute_86"},
        {"no_ptx.cubin", 90, "-lineinfo"},
        {"text.ptx", 80, "is for sm_90, and this GPU is sm_80"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        unit_assert_contains(decline(unit_image(cases[i].name), "scale", cases[i].gpu),
                             cases[i].message);
}

static void a_specific_cubin_does_not_take_plain_ptx(void **state)
{
    (void)state;
    struct blob image = unit_image("specific.fatbin");
    change_kind(image, FATBIN_PTX, TARGET_EXACT, 0);
    unit_assert_contains(decline(image, "scale", 90), "arch=compute_90a,code=compute_90a");
}

static void a_family_stays_within_its_major_version(void **state)
{
    (void)state;
    struct blob image = text_image(".version 8.8\n.target sm_100f\n.entry scale() {}");
    assert_true(find(image, "scale", 103)->is_specific);
    unit_assert_contains(decline(image, "scale", 120), "is for sm_100f");
}

static void a_cubin_of_cuda_12_has_its_source_in_its_flags(void **state)
{
    (void)state;
    struct blob image = unit_image("older_source.fatbin");
    char *cubin = memmem(image.data, image.size, ELFMAG, SELFMAG);
    assert_non_null(cubin);
    cubin[EI_ABIVERSION] = 7;
    memcpy(cubin + offsetof(Elf64_Ehdr, e_flags), &(uint32_t){0x50055a}, sizeof(uint32_t));
    assert_int_equal(find(image, "scale", 90)->architecture, 80);
    memcpy(cubin + offsetof(Elf64_Ehdr, e_flags), &(uint32_t){0x5a055a}, sizeof(uint32_t));
    assert_int_equal(find(image, "scale", 90)->architecture, 90);
}

static void stored_options_are_words(void **state)
{
    (void)state;
    assert_string_equal(options_of(find(unit_image("options.fatbin"), "scale", 90)),
                        "[--fmad=false][-maxrregcount=40]");
    assert_string_equal(options_of(find(unit_image("zstd.fatbin"), "scale", 90)), "");
    if (CUDA_VERSION >= 13000)
        assert_string_equal(options_of(find(unit_image("line_info.cubin"), "scale", 90)),
                            "[-lineinfo][-fmad][false]");
}

static void only_a_definition_of_the_whole_name_counts(void **state)
{
    (void)state;
    static const char *const others[] = {HEAD ".entry scale2() {}", HEAD ".func scale() {}",
                                         HEAD ".extern .entry scale(.param .u64 values);"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        unit_assert_contains(decline(text_image(others[i]), "scale", 90), "does not define");
    const char *text = "// .target sm_70\n" HEAD ".entry scale();\n.entry\tscale\n{}";
    assert_int_equal(find(text_image(text), "scale", 90)->architecture, 80);
}

static void a_cut_image_is_declined(void **state)
{
    (void)state;
    struct blob image = unit_image("zstd.fatbin");
    while (image.size--)
        unit_assert_contains(decline(image, "scale", 90), "damaged");
}

static void a_wrong_expanded_size_is_declined(void **state)
{
    (void)state;
    static const char *const names[] = {"lz4.fatbin", "zstd.fatbin"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct blob image = unit_image(names[i]);
        memcpy(image.data + EXPANDED_SIZE, &(uint64_t){100}, sizeof(uint64_t));
        unit_assert_contains(decline(image, "scale", 90), "damaged");
        memcpy(image.data + EXPANDED_SIZE, &(uint64_t){UINT64_MAX}, sizeof(uint64_t));
        unit_assert_contains(decline(image, "scale", 90), "too large");
    }
}

static void free_image(void *image)
{
    image_clear(image);
    free(image);
}

static const struct image *keep(const struct wrapper *wrapper, bool preserved)
{
    struct image *image = unit_defer(free_image, calloc(1, sizeof *image));
    image_keep(image, wrapper, preserved);
    assert_non_null(image_bytes(image));
    return image;
}

static void assert_linked(const struct image *image, const char *mode, unsigned gpu,
                          unsigned architecture)
{
    const struct found_ptx *found = find(*image_bytes(image), unit_format("%s_kernel", mode), gpu);
    assert_int_equal(found->text_count, 2);
    assert_int_equal(found->architecture, architecture);
    unit_assert_contains(found->texts[0].data, unit_format(".entry %s_kernel", mode));
    unit_assert_contains(found->texts[1].data, unit_format("%s_function", mode));
    assert_null(strstr(found->texts[1].data, ".entry"));
}

static void linked_code_has_a_text_for_each_object(void **state)
{
    (void)state;
    assert_linked(keep(RDC_WRAPPER, true), "rdc", 80, 80);
    assert_linked(keep(RDC_WRAPPER, false), "rdc", 80, 80);
    assert_linked(keep(LTO_WRAPPER, true), "lto", 90, 90);
}

/* The objects are for 80 and 86, and were linked for 80. */
static void the_linked_cubin_decides_among_an_object_s_targets(void **state)
{
    (void)state;
    assert_linked(keep(RDC_WRAPPER, true), "rdc", 86, 80);
    assert_linked(keep(RDC_WRAPPER, true), "rdc", 90, 86);
}

static void objects_change_neither_the_hash_nor_what_loads(void **state)
{
    (void)state;
    struct blob linked = image_find_bytes(RDC_WRAPPER);
    const struct image *image = keep(RDC_WRAPPER, false);
    struct blob loaded = image_find_bytes(image_bytes(image)->data);
    assert_ptr_equal(image->bytes.data, linked.data);
    assert_int_equal(image_hash(image), hash_bytes(0, linked.data, linked.size));
    assert_int_equal(loaded.size, linked.size);
    assert_memory_equal(loaded.data, linked.data, linked.size);
}

static void objects_that_may_vanish_are_copied(void **state)
{
    (void)state;
    struct blob original = image_find_bytes(RDC_WRAPPER->objects[0]);
    struct blob copy;
    assert_int_equal(blob_fill(&copy, original.data, original.size), 0);
    struct wrapper wrapper = *RDC_WRAPPER;
    wrapper.objects = (const void *[]){copy.data, RDC_WRAPPER->objects[1], NULL};
    struct image image = {0};
    image_keep(&image, &wrapper, false);
    explicit_bzero(copy.data, copy.size);
    blob_clear(&copy);
    assert_linked(&image, "rdc", 80, 80);
    image_clear(&image);
}

static void an_object_without_ptx_matters_only_to_its_own_kernels(void **state)
{
    (void)state;
    struct wrapper wrapper = *LTO_WRAPPER;
    wrapper.objects = (const void *[]){unit_image("no_ptx.fatbin").data, LTO_WRAPPER->objects[0],
                                       LTO_WRAPPER->objects[1], NULL};
    const struct image *image = keep(&wrapper, true);
    assert_linked(image, "lto", 90, 90);
    unit_assert_contains(decline(*image_bytes(image), "scale", 90), "without PTX");
}

static void a_kernel_from_objects_of_two_targets_is_declined(void **state)
{
    (void)state;
    struct wrapper wrapper = *LTO_WRAPPER;
    wrapper.objects =
        (const void *[]){unit_image("plain.fatbin").data, unit_image("zstd.fatbin").data, NULL};
    unit_assert_contains(decline(*image_bytes(keep(&wrapper, true)), "scale", 90), "cannot tell");
}

static void lto_ir_for_another_target_is_declined(void **state)
{
    (void)state;
    struct blob image = unit_image("other_target.fatbin");
    change_kind(image, FATBIN_CUBIN, TARGET_PLAIN, FATBIN_LTO_IR);
    unit_assert_contains(decline(image, "scale", 90), "cannot tell");
}

#define APPENDED(name, texts) appended(name, (struct blob){texts, sizeof(texts)})

static struct blob appended(const char *name, struct blob appendix)
{
    struct blob joined;
    assert_int_equal(image_append(&joined, unit_image(name), appendix), 0);
    unit_defer(free, joined.data);
    return joined;
}

static void a_cubin_takes_its_ptx_from_its_appendix(void **state)
{
    (void)state;
    struct blob image = APPENDED("no_ptx.cubin", "--fmad=false -dlcm=cg \0" HEAD
                                                 ".func f() {}\0" HEAD ".entry scale() {}");
    const struct found_ptx *found = find(image, "scale", 90);
    assert_int_equal(found->text_count, 2);
    assert_string_equal(found->texts[0].data, HEAD ".entry scale() {}");
    assert_string_equal(found->texts[1].data, HEAD ".func f() {}");
    assert_string_equal(options_of(found), "[--fmad=false][-dlcm=cg]");
    assert_int_equal(image_find_bytes(image.data).size, unit_image("no_ptx.cubin").size);

    unit_assert_contains(decline(image, "other", 90), "does not define");
    image.size--;
    unit_assert_contains(decline(image, "scale", 90), CUBIN_WITHOUT_PTX);
}

static void an_appendix_without_ptx_says_why(void **state)
{
    (void)state;
    assert_string_equal(decline(APPENDED("no_ptx.cubin", "a reason"), "scale", 90), "a reason");
    assert_int_equal(find(APPENDED("line_info.cubin", "a reason"), "scale", 90)->text_count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(the_text_is_that_of_the_code_that_runs),
        UNIT_TEST(both_compressions_are_among_the_images),
        UNIT_TEST(a_decline_says_what_to_change),
        UNIT_TEST(a_specific_cubin_does_not_take_plain_ptx),
        UNIT_TEST(a_family_stays_within_its_major_version),
        UNIT_TEST(a_cubin_of_cuda_12_has_its_source_in_its_flags),
        UNIT_TEST(stored_options_are_words),
        UNIT_TEST(only_a_definition_of_the_whole_name_counts),
        UNIT_TEST(a_cut_image_is_declined),
        UNIT_TEST(a_wrong_expanded_size_is_declined),
        UNIT_TEST(linked_code_has_a_text_for_each_object),
        UNIT_TEST(the_linked_cubin_decides_among_an_object_s_targets),
        UNIT_TEST(objects_change_neither_the_hash_nor_what_loads),
        UNIT_TEST(objects_that_may_vanish_are_copied),
        UNIT_TEST(an_object_without_ptx_matters_only_to_its_own_kernels),
        UNIT_TEST(a_kernel_from_objects_of_two_targets_is_declined),
        UNIT_TEST(lto_ir_for_another_target_is_declined),
        UNIT_TEST(a_cubin_takes_its_ptx_from_its_appendix),
        UNIT_TEST(an_appendix_without_ptx_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
