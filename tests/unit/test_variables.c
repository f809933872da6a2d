/* Finding the variables that a variant would duplicate, in images that nvcc has made. */
#include "preload/cuda/image_variables.h"
#include "preload/tuner/worker/namesakes.h"
#include "tests/unit/support/unit.h"

static const char *const images[] = {"variables.cubin", "variables.ptx", "variables_rdc.ptx",
                                     "variables_compressed.fatbin"};

/* Null where the variant may run. */
static const char *refusal(const char *declarations, const char *application)
{
    struct blob variant = {(char *)declarations, strlen(declarations)};
    struct blob image = unit_image(application);
    struct error error = {0};
    const char *text = namesakes_check(&variant, &image, &error) < 0
                           ? unit_format("%s", error_text(&error))
                           : NULL;
    error_clear(&error);
    return text;
}

static void every_linkage_and_space_is_found(void **state)
{
    (void)state;
    static const char *const names[] = {
        "unnamed_constant", "scoped_static", "scoped_constant", "plain_static",  "managed",
        "templated",        "calls",         "__underscored",   "beside_toolkit"};
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            const char *text =
                refusal(unit_format(".const\t.align 4 .u32 %s;", names[j]), images[i]);
            if (!text)
                unit_fail("%s is missed in %s", names[j], images[i]);
            unit_assert_contains(text, unit_format("`%s`", names[j]));
        }
    }
}

static void a_variant_may_have_any_form(void **state)
{
    (void)state;
    const char *text = ".visible .global .u32 unnamed_constant;";
    struct blob application = {(char *)text, strlen(text)};
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        struct blob variant = unit_image(images[i]);
        struct error error = {0};
        assert_true(image_may_have_variables(&variant));
        assert_int_equal(namesakes_check(&variant, &application, &error), -1);
        error_clear(&error);
    }
}

static void other_names_are_free(void **state)
{
    (void)state;
    const char *declarations = ".const .u32 table; .global .u32 tile; .global .u8 swap;\n"
                               ".global .b8 __cudart_i2opi_f[24];\n"
                               ".entry k(.param .u64 .ptr .global .align 4 managed) {\n"
                               "cvta.to.global .u64 calls, x; }";
    for (size_t i = 0; i < COUNT_OF(images); i++)
        assert_null(refusal(declarations, images[i]));
}

static void kernels_write_no_constant(void **state)
{
    (void)state;
    struct blob image = unit_image("variables.cubin");
    struct text_list symbols = {0};
    image_list_variables(&image, VARIABLES_WRITABLE, &symbols);
    const char *all = unit_join(&symbols, "", " ");
    assert_int_equal(symbols.count, 3);
    text_list_clear(&symbols);
    unit_assert_contains(all, "scoped_static");
    unit_assert_contains(all, "managed");
    unit_assert_contains(all, "calls");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_linkage_and_space_is_found),
        UNIT_TEST(a_variant_may_have_any_form),
        UNIT_TEST(other_names_are_free),
        UNIT_TEST(kernels_write_no_constant),
    };
    return cmocka_run_group_tests_name("variables", tests, NULL, NULL);
}
