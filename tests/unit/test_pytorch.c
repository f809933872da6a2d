/* Which of ATen's kernels the shipped `pytorch` policy takes. */
#include "policy/match.h"
#include "tests/unit/support/unit.h"

#include <stdlib.h>

#define NATIVE "at::native::(anonymous namespace)::"
#define WARP(arguments, pointers)                                                                  \
    "void (anonymous namespace)::softmax_warp_forward<" arguments ">(" pointers                    \
    ", int, int, int, bool const*, int, bool)"
#define FLOATS "float*, float const*"
#define HALVES "c10::Half*, c10::Half const*"
#define WIDENING "float*, c10::Half const*"
#define LEFT "left to ATen"
#define UNKNOWN "unknown"

static struct policy *policy;

static const char *fate(const char *signature)
{
    struct kernel_names *names = kernel_names_new("_Z", signature);
    const char *found = NULL;
    for (size_t i = 0; !found && i < policy->rule_count; i++)
        found = match_rule(&policy->rules[i], names) ? policy->rules[i].name : NULL;
    for (size_t i = 0; !found && i < policy->rule_count; i++)
        found = match_lookalike(&policy->rules[i], names) ? UNKNOWN : NULL;
    kernel_names_free(names);
    return found ? found : "";
}

static void assert_fates(const char *const (*rows)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_string_equal(unit_format("%s: %s", rows[i][0], fate(rows[i][0])),
                            unit_format("%s: %s", rows[i][0], rows[i][1]));
}

static void flags_and_types_choose_the_rule(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {WARP("float, float, float, 7, false, false", FLOATS), "softmax-float"},
        {WARP("c10::Half, c10::Half, float, 11, true, false", HALVES), "log_softmax-half"},
        {WARP("float, float, float, 7, true, false, 32", FLOATS), "log_softmax-float"},
        {"void " NATIVE "vectorized_layer_norm_kernel<float, float>(int, float, float const*, "
         "float const*, float const*, float*, float*, float*)",
         "layer_norm-float"},
        {"void " NATIVE "RowwiseMomentsCUDAKernel<float, float, true>(long, long, float, "
         "float const*, float*, float*)",
         "rms_norm-float-statistics"},
        {"void " NATIVE "cunn_SoftMaxForward<4, float, float, float, " NATIVE
         "LogSoftMaxForwardEpilogue>(" FLOATS ", int)",
         "log_softmax-float"},
        {"void " NATIVE "cunn_SoftMaxForwardReg<c10::Half, float, c10::Half, " NATIVE
         "SoftMaxForwardEpilogue, long, 9>(" HALVES ", long)",
         "softmax-half"},
        {"void " NATIVE "vectorized_layer_norm_kernel<float, float, true>(int, float, "
         "float const*, float const*, float const*, float*, float*, float*)",
         "rms_norm-float"},
        {"void " NATIVE "RowwiseMomentsCUDAKernel<c10::BFloat16, float, false>(long, float, "
         "c10::BFloat16 const*, float*, float*)",
         "layer_norm-nv_bfloat16-statistics"},
    };
    assert_fates(rows, COUNT_OF(rows));
}

static void what_no_variant_implements_is_left_quietly(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {WARP("float, float, float, 7, false, true", FLOATS), LEFT},
        {WARP("c10::Half, float, float, 7, false, false", WIDENING), LEFT},
        {WARP("double, double, double, 7, false, false", "double*, double const*"), LEFT},
        {"void " NATIVE "cunn_SoftMaxForward<8, c10::Half, float, float, " NATIVE
         "SoftMaxForwardEpilogue>(" WIDENING ", int)",
         LEFT},
        {WARP("float, float, float, 7, false, true, 32", FLOATS), LEFT},
        {"void " NATIVE "cunn_SpatialSoftMaxForward<float, float, float, int, " NATIVE
         "SoftMaxForwardEpilogue>(" FLOATS ", int, int, int)",
         ""},
    };
    assert_fates(rows, COUNT_OF(rows));
}

static void another_versions_signature_is_never_guessed(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"void " NATIVE "RowwiseMomentsCUDAKernel<float, float, false>(long, int, float, "
         "float const*, float*, float*)",
         UNKNOWN},
        {"void " NATIVE "vectorized_layer_norm_kernel<float, float, 4>(int, float, float const*, "
         "float const*, float const*, float*, float*, float*)",
         UNKNOWN},
        {"void " NATIVE "cunn_SoftMaxForwardSmem<4, float, float, float, " NATIVE
         "SoftMaxForwardEpilogue, long>(" FLOATS ", long, unsigned long)",
         UNKNOWN},
        {WARP("float, float, float, 7, false, false, 64", FLOATS), UNKNOWN},
    };
    assert_fates(rows, COUNT_OF(rows));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(flags_and_types_choose_the_rule),
        UNIT_TEST(what_no_variant_implements_is_left_quietly),
        UNIT_TEST(another_versions_signature_is_never_guessed),
    };
    char *shipped = realpath("kernels", NULL);
    struct error error = {0};
    policy = policy_new("pytorch", &(struct policy_places){"/", shipped}, &error);
    free(shipped);
    if (!policy)
        print_error("%s\n", error_text(&error));
    int failed = !policy || cmocka_run_group_tests(tests, NULL, NULL);
    policy_free(policy);
    error_clear(&error);
    return failed;
}
