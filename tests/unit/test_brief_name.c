/* Kernels' names as `ktune profile` lists them. */
#include "preload/cli/profile/brief_name.h"
#include "tests/unit/support/unit.h"

#define COPY                                                                                       \
    "at::native::direct_copy_kernel_cuda(at::TensorIteratorBase&)::{lambda()#3}::operator()() "    \
    "const::{lambda()#12}::operator()() const::{lambda(c10::BFloat16)#1}"
#define STRIDED(functor)                                                                           \
    "void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<" functor      \
    " >(at::TensorIteratorBase&, " functor " const&)::{lambda(int)#1}>(int, Functor)"
#define MULTIPLY                                                                                   \
    "at::native::BinaryFunctor<c10::Half, c10::Half, c10::Half, "                                  \
    "at::native::binary_internal::MulFunctor<float> >"

static void names_keep_their_operation_and_types(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        size_t width;
        const char *brief;
    } rows[] = {
        {"add", 100, "add"},
        {"void image::(anonymous namespace)::blur<float, 4>(float*)", 100, "image::blur<float, 4>"},
        {STRIDED(COPY), 100,
         "elementwise_kernel<128, 4, "
         "gpu_kernel_impl_nocast<direct_copy_kernel_cuda(BFloat16)>(int)>"},
        {STRIDED(MULTIPLY), 120,
         "elementwise_kernel<128, 4, gpu_kernel_impl_nocast<BinaryFunctor<Half, Half, Half, "
         "MulFunctor<float>>>(int)>"},
        {STRIDED(MULTIPLY), 100,
         "elementwise_kernel<gpu_kernel_impl_nocast<BinaryFunctor<Half, MulFunctor<float>>>(int)>"},
        {STRIDED(MULTIPLY), 30, "elementwise_kernel<gpu_kern..."},
        {"void long_namespace::for_each<main::{lambda(int)#2}, other::hub<int>::type, &ns::f>(int)",
         100, "for_each<main(int)#2, hub<int>::type, f>"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(brief_name(rows[i].name, rows[i].width).text, rows[i].brief);
}

static void any_text_stays_within_the_width(void **state)
{
    (void)state;
    static const char name[] = STRIDED(COPY);
    for (int cut = 0; name[cut]; cut++) {
        assert_in_range(strlen(brief_name(unit_format("%.*s", cut, name), 40).text), 0, 40);
        assert_in_range(strlen(brief_name(name + cut, 40).text), 0, 40);
    }
    assert_in_range(strlen(brief_name(unit_repeat("a<", 5000), 40).text), 1, 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(names_keep_their_operation_and_types),
        UNIT_TEST(any_text_stays_within_the_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
