/* Arrays within arguments: indices for each dimension, extent(), product() and element(). */
#include "tests/unit/support/load.h"

#define DIMS 25
#define OPERANDS 4
#define ARGS                                                                                       \
    "args: struct { int dims; struct { unsigned divisor, magic, shift; } sizes[25]; "              \
    "unsigned strides[25][4]; float *data[2][2]; short cube[2][3][2]; long wide[2]; "              \
    "int2 pairs[2]; float reals[2]; } p, int n\nkey: n\n"

static struct {
    int32_t dims;
    struct {
        uint32_t divisor, magic, shift;
    } sizes[DIMS];
    uint32_t strides[DIMS][OPERANDS];
    uint64_t data[2][2];
    int16_t cube[2][3][2];
    int64_t wide[2];
    int32_t pairs[2][2];
} strided = {.dims = 3,
             .sizes = {{5, 9, 9}, {1, 9, 9}, {7, 9, 9}, {100, 9, 9}},
             .strides = {{4, 0, 1, 2}, {20, 8, 3, 4}, {40, 12, 5, 6}, {1000, 1000, 7, 8}},
             .data = {{16, 32}, {48, 64}},
             .cube = {{{1, 2}, {3, 4}, {5, 6}}, {{-7, -8}, {9, 10}, {11, 12}}},
             .wide = {INT64_MAX, 2},
             .pairs = {{2, 3}, {4, 5}}};
static int32_t n = 2;
static const struct scope scope = {.arguments = (void *const[]){&strided, &n},
                                   .shape = &(const struct shape){.shared = 0}};

static const char *with_arrays(const char *when)
{
    return in_rule(unit_format(ARGS "when: \"%s\"", when));
}

static bool evaluate(const char *text, int64_t *value)
{
    return expression_evaluate(load_text(with_arrays(text))->rules->when, &scope, value);
}

static void arrays_give_their_values(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t value;
    } rows[] = {
        {"p.strides[2][1]", 12},
        {"p.strides[9]", 12},
        {"p.cube[1][0][1]", -8},
        {"p.data[1][0]", 48},
        {"p.sizes[2].divisor", 7},
        {"extent(p.dims, p.sizes[*].divisor, p.strides[*][0])", 4 * 4 + 6 * 40},
        {"extent(p.dims, p.sizes[*].divisor, p.strides[*][1])", 72},
        {"1 + extent(n - 1, p.sizes[*].divisor, p.strides[*][3]) / 2", 5},
        {"extent(2, p.pairs[*].y, p.cube[1][0][*])", 2 * -7 + 4 * -8},
        {"extent(0, p.sizes[*].divisor, p.strides[*][0])", 0},
        {"product(p.dims, p.sizes[*].divisor)", 35},
        {"product(0, p.sizes[*].divisor)", 1},
        {"product(25, p.sizes[*].divisor)", 0},
        {"product(3, p.cube[0][*][1])", 48},
        {"product(7, p.cube[*])", -5040},
        {"product(product(1, p.pairs[*].x), p.pairs[*].y)", 15},
        {"2 * if(n, product(n ? 2 : 99, p.pairs[*].x), 0)", 16},
        {"product(2, p.pairs[*].x) && 5", 1},
        {"1 + element(n, p.strides[*][1])", 13},
        {"element(element(0, p.pairs[*].y) * 2, p.cube[*])", -7},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        int64_t value = 0;
        if (!evaluate(rows[i].text, &value) || value != rows[i].value)
            unit_fail("%s gives %lld", rows[i].text, (long long)value);
    }
}

static void a_count_beyond_the_array_or_an_overflow_has_no_value(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "product(26, p.sizes[*].divisor)",
        "product(-1, p.sizes[*].divisor)",
        "product(2, p.wide[*])",
        "element(n, p.wide[*])",
        "element(-1, p.wide[*])",
        "extent(-1, p.sizes[*].divisor, p.strides[*][0])",
        "extent(5, p.sizes[*].divisor, p.strides[0][*])",
        "extent(5, p.strides[0][*], p.sizes[*].divisor)",
        "extent(1, p.wide[*], p.pairs[*].x)",
    };
    int64_t value;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (evaluate(texts[i], &value))
            unit_fail("%s has a value", texts[i]);
}

static void an_extent_sizes_a_buffer(void **state)
{
    (void)state;
    const struct rule *rule = load_rule(
        ARGS "sizes:\n  p.data[0][1]: extent(p.dims, p.sizes[*].divisor, p.strides[*][0]) / 4 + 1");
    uint64_t bytes;
    assert_true(field_bytes(load_field(rule, "p.data[1]"), &scope, &bytes));
    assert_int_equal(bytes, 260);
}

static void a_param_may_be_named_as_the_functions(void **state)
{
    (void)state;
    assert_int_equal(load_variant("params: {extent: 1, product: 2}\nblock: extent")->param_count,
                     2);
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"@p.strides[*][0]", "only extent(), product() and element()"},
        {"@p.strides[0][4]", "is not declared"},
        {"@p.strides[25][0]", "is not declared"},
        {"@p.cube[0][0]", "is a number"},
        {"@p.data[0][1][2]", "is a pointer"},
        {"product(2, @p.strides)", "one index written as *"},
        {"product(2, @p.strides[*][*])", "one index written as *"},
        {"product(2, @p.strides[*][4])", "is not declared"},
        {"product(2, @p.sizes[*].divsor)", "did you mean"},
        {"product(2, @p.sizes[*])", "are not integers"},
        {"product(2, @p.reals[*])", "are not integers"},
        {"product(2, @n[*])", "is a number"},
        {"extent(2, p.wide[*]@)", "expected ','"},
        {"@extend(2)", "did you mean 'extent'"},
    };
    assert_refusals(with_arrays, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(arrays_give_their_values),
        UNIT_TEST(a_count_beyond_the_array_or_an_overflow_has_no_value),
        UNIT_TEST(an_extent_sizes_a_buffer),
        UNIT_TEST(a_param_may_be_named_as_the_functions),
        UNIT_TEST(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
