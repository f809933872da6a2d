/* Which of ATen's kernels the shipped `pytorch` policy takes. */
#include "policy/candidate.h"
#include "policy/launch_inputs.h"
#include "policy/match.h"
#include "tests/unit/support/load.h"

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
#define MOST_CANDIDATES 11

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

/* Every integer argument is the length, and every pointer is aligned. */
static size_t count_candidates(const struct rule *rule, int64_t length, int64_t cc)
{
    int64_t values[SIGNATURE_MAX_PARAMETERS] = {0};
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    for (size_t i = 0; i < rule->signature.field_count; i++) {
        const struct field *field = &rule->signature.fields[i];
        values[field->parameter] = field->kind == FIELD_SIGNED ? length : 0;
        arguments[field->parameter] = &values[field->parameter];
    }
    struct shape shape = {.grid = {4096, 1, 1}, .block = {128, 1, 1}}, unused;
    struct scope scope = {.arguments = arguments,
                          .shape = &shape,
                          .device = &(struct device_limits){132, cc, 48 << 10}};
    size_t count = 0;
    for (size_t i = 0; i < rule->variant_count; i++) {
        struct candidate candidate;
        candidate_first(&candidate, &rule->variants[i], 0);
        do
            count += !candidate_shape(&candidate, &scope, &unused);
        while (candidate_next(&candidate));
    }
    return count;
}

static void every_length_of_a_row_has_a_few_candidates(void **state)
{
    (void)state;
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct rule *rule = &policy->rules[i];
        const char *operation = strrchr(rule->directory, '/') + 1;
        if (!rule->variant_count ||
            (strcmp(operation, "softmax") != 0 && strcmp(operation, "layer_norm") != 0))
            continue;
        int64_t longest = text_after(rule->patterns[0], "softmax_warp_") ? 2048 : 1 << 22;
        for (int64_t length = 1; length <= longest; length += length / 9 + 1) {
            size_t old = count_candidates(rule, length, 75),
                   new = count_candidates(rule, length, 90);
            if (!old || new > MOST_CANDIDATES)
                unit_fail("%s has %zu to %zu candidates for %lld columns", rule->patterns[0], old,
                          new, (long long)length);
        }
    }
}

/* A sum's expressions take microseconds, which a step that the host paces would feel. */
static void the_launch_cache_serves_sums(void **state)
{
    (void)state;
    const struct rule *rules[2];
    size_t count = 0;
    for (size_t i = 0; i < policy->rule_count; i++)
        if (strcmp(policy->rules[i].name, "sum-rows-float-float") == 0 ||
            strcmp(policy->rules[i].name, "sum-columns-float-float") == 0)
            rules[count++] = &policy->rules[i];
    assert_int_equal(count, COUNT_OF(rules));
    struct input_plan plan;
    assert_true(input_plan_fill(&plan, rules, count));
    assert_int_not_equal(plan.values_of_case[INPUT_PLAN_MAX_CASES - 1], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(flags_and_types_choose_the_rule),
        UNIT_TEST(what_no_variant_implements_is_left_quietly),
        UNIT_TEST(another_versions_signature_is_never_guessed),
        UNIT_TEST(every_length_of_a_row_has_a_few_candidates),
        UNIT_TEST(the_launch_cache_serves_sums),
    };
    policy = load_shipped("pytorch");
    int failed = !policy || cmocka_run_group_tests(tests, NULL, NULL);
    policy_free(policy);
    return failed;
}
