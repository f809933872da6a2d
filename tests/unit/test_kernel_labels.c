/* The short names that `ktune init` and `ktune run` give to kernels. */
#include "preload/cli/kernel_labels.h"
#include "tests/unit/support/unit.h"

#define LAMBDA(function, number)                                                                   \
    "void clover::for_each_in_range<clover::" function "(int, int, clover::Buffer<double>&)::"     \
    "{lambda(int, int)#" #number "}>(int, int)"

static void labels_are_short_and_tell_kernels_apart(void **state)
{
    (void)state;
    static const struct {
        const char *names[4];
        const char *labels;
    } rows[] = {
        {{"add", "void image::blur<float, 4>(float*)"}, "add image::blur<float, 4> "},
        {{"(anonymous namespace)::k(int)"}, "k "},
        {{"void each<main::{lambda(int)#1}>(int)", "void each<main::{lambda(int)#2}>(int)"},
         "each<main::{lambda#1}> each<main::{lambda#2}> "},
        {{LAMBDA("advect_momentum_cells", 1), LAMBDA("advect_momentum_cells", 12),
          LAMBDA("accelerate_all_cells", 1)},
         "for_each_in_range[lambda#1,advect_momentum_cells] "
         "for_each_in_range[lambda#12,advect_momentum_cells] "
         "for_each_in_range[accelerate_all_cells] "},
        {{"scale(float*, int)", "scale(double*, int)"}, "scale[float] scale[double] "},
        {{"k", "k", "k"}, "k k-2 k-3 "},
        {{"red\033[31m"}, "red [31m "},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct text_list names = {0};
        struct text_list labels = {0};
        for (const char *const *name = rows[i].names; *name; name++)
            text_list_add(&names, strdup(*name));
        kernel_labels_add(&labels, &names);
        const char *joined = unit_join(&labels, "", " ");
        text_list_clear(&names);
        text_list_clear(&labels);
        assert_string_equal(joined, rows[i].labels);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {UNIT_TEST(labels_are_short_and_tell_kernels_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
