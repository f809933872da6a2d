/* What simplifying leaves to do for each launch. test_arithmetic.c checks the values. */
#include "policy/simplify.h"
#include "tests/unit/support/sample.h"

static struct candidate first_of(const char *variant)
{
    const struct policy *policy = load_text(
        unit_format("kernels: [{match: k, args: '" LOAD_ARGS "', variants: {%s}}]", variant));
    struct candidate candidate;
    candidate_first(&candidate, policy->rules->variants, 0);
    return candidate;
}

static size_t steps_of(const char *when)
{
    struct candidate candidate = first_of(unit_format("params: {B: 64, C: 1}, when: '%s'", when));
    struct arena arena = {0};
    size_t count = simplify_variant(&arena, &candidate, sample_new()->scope.device)->when->count;
    arena_clear(&arena);
    return count - 1;
}

static void what_is_known_ahead_is_not_computed_again(void **state)
{
    (void)state;
    assert_int_equal(steps_of("B * C * sizeof(float) + device.sms"), 1);
    assert_int_equal(steps_of("n >= B * 4"), 2);
    assert_int_equal(steps_of("C == 1 || n > 5 && m > 5"), 1);
    assert_int_equal(steps_of("C == 1 && n > 5"), 2);
    assert_int_equal(steps_of("if(B > 32, n, m / 3)"), 1);
}

static void a_constant_that_fails_counts_only_where_it_is_reached(void **state)
{
    (void)state;
    struct candidate candidate = first_of("params: {C: 0}, block: 'n > 5 ? 64 : 64 / C'");
    struct sample *sample = sample_new();
    struct arena arena = {0};
    const struct variant *variant = simplify_variant(&arena, &candidate, sample->scope.device);
    struct shape shape;
    assert_null(candidate_variant_shape(variant, &sample->scope, &shape));
    assert_int_equal(shape.block[0], 64);
    sample->n = 5;
    assert_non_null(candidate_variant_shape(variant, &sample->scope, &shape));
    arena_clear(&arena);
}

static void no_expression_of_the_copy_needs_params(void **state)
{
    (void)state;
    struct candidate candidate =
        first_of("params: {B: 2}, kernel: other, when: B, block: [B, B + 1, B + 2], "
                 "grid: [B * n, B * 3, B * 4], cluster: [B, B - 1, B * B], shared: B * 8, pass: "
                 "[alpha, B + n]");
    const struct scope *scope = &sample_new()->scope;
    struct arena arena = {0};
    const struct variant *variant = simplify_variant(&arena, &candidate, scope->device);
    const struct shape expected = {
        .grid = {2000, 6, 8}, .block = {2, 3, 4}, .cluster = {2, 1, 4}, .shared = 16};
    struct shape shape;
    assert_null(scope->params);
    assert_null(candidate_variant_shape(variant, scope, &shape));
    assert_memory_equal(&shape, &expected, offsetof(struct shape, cooperative));
    assert_null(variant->pass[0].value);
    assert_int_equal(sample_evaluate(variant->pass[1].value, scope), 1002);
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(what_is_known_ahead_is_not_computed_again),
        UNIT_TEST(a_constant_that_fails_counts_only_where_it_is_reached),
        UNIT_TEST(no_expression_of_the_copy_needs_params),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
