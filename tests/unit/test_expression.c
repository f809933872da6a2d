#include "tests/unit/support/sample.h"

#include <inttypes.h>

struct row {
    const char *text;
    int64_t value;
};

/* The compiler says what C makes of it. */
#define AS_IN_C(expression)                                                                        \
    {                                                                                              \
#expression, (expression)                                                                  \
    }

static const struct expression *compiled(const char *text)
{
    return load_text(in_when(text))->rules->when;
}

static void assert_values(const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t value = sample_evaluate(compiled(rows[i].text), &sample_new()->scope);
        if (value != rows[i].value)
            unit_fail("%s is %" PRId64 ", not %" PRId64, rows[i].text, value, rows[i].value);
    }
}

static void operators_compute_as_in_c(void **state)
{
    (void)state;
    const int64_t n = sample_new()->n;
    const int64_t m = sample_new()->m;
    const struct row rows[] = {
        AS_IN_C(n + m * 3), AS_IN_C((n + m) * 3), AS_IN_C(n - m - 3), AS_IN_C(n / 8 / 5),
        AS_IN_C(m / 2),     AS_IN_C(m % 4),       AS_IN_C(n % m),     AS_IN_C(n % 16),
        AS_IN_C(n << 33),   AS_IN_C(m >> 1),      AS_IN_C(n & m),     AS_IN_C(n | 7),
        AS_IN_C(n ^ m),     AS_IN_C(~n),          AS_IN_C(-m),        AS_IN_C(+m),
        AS_IN_C(!n),        AS_IN_C(!!m),         AS_IN_C(n - -m),    AS_IN_C(m < n),
        AS_IN_C(n <= 1000), AS_IN_C(n > 1000),    AS_IN_C(n >= 1000), AS_IN_C(n == m),
        AS_IN_C(n != m),    AS_IN_C(n && m),      AS_IN_C(n || m),    AS_IN_C(m > 0 ? n : m),
    };
    assert_values(rows, COUNT_OF(rows));
}

static void precedence_is_that_of_c(void **state)
{
    (void)state;
    static const struct row rows[] = {
        {"1 << 2 + 1", 8},          {"1 < 1 << 1", 1},
        {"2 == 2 < 3", 0},          {"6 & 2 == 2", 0},
        {"1 ^ 3 & 2", 3},           {"1 | 1 ^ 1", 1},
        {"0 && 0 | 1", 0},          {"1 || 0 && 0", 1},
        {"5 && 3 || 0", 1},         {"0 || 5 && 3 || 0", 1},
        {"(5 || 0) + (2 && 3)", 2}, {"0 || 0 ? 4 : 5", 5},
        {"1 ? 2 : 0 ? 3 : 4", 2},   {"!0 + 1", 2},
        {"1 < 2 == 3 < 4", 1},      {"(3 > 2) > 1", 0},
    };
    assert_values(rows, COUNT_OF(rows));
}

static void numbers_have_several_spellings(void **state)
{
    (void)state;
    static const struct row rows[] = {
        {"0xFf", 255},
        {"0b101", 5},
        {"0o17", 15},
        {"1_024", 1024},
        {"1'024", 1024},
        {"16ull", 16},
        {"true + True + false", 2},
        {"9223372036854775807", INT64_MAX},
    };
    assert_values(rows, COUNT_OF(rows));
}

static void names_read_the_launch_and_the_device(void **state)
{
    (void)state;
    static const struct row rows[] = {
        {"grid.x", 4},
        {"grid.y", 3},
        {"grid.z", 2},
        {"block.x", 256},
        {"block.y", 2},
        {"block.z", 1},
        {"threads.x", 1024},
        {"threads.y", 6},
        {"threads.z", 2},
        {"shared", 512},
        {"device.sms", 132},
        {"device.cc", 90},
        {"device.max_shared", 232448},
        {"in - out", 0x10000},
        {"in != nullptr && out != NULL", 1},
    };
    assert_values(rows, COUNT_OF(rows));
}

static void functions_give_their_values(void **state)
{
    (void)state;
    static const struct row rows[] = {
        {"ceil_div(n, 256)", 4},
        {"ceil_div(n, 10)", 100},
        {"ceil_div(0, 3)", 0},
        {"ceil_div(m, 2)", -3},
        {"ceil_div(m, -2)", 4},
        {"ceil_div(9223372036854775807, 2)", INT64_C(1) << 62},
        {"min(n, m)", -7},
        {"max(1, n, 3)", 1000},
        {"next_pow2(n)", 1024},
        {"next_pow2(64)", 64},
        {"next_pow2(m)", 1},
        {"if(n, 2, 3)", 2},
        {"1 + if (0, 2, min(3, 4))", 4},
        {"aligned(out, 256)", 1},
        {"aligned(out, 512)", 0},
        {"aligned(out + 4, 16)", 0},
        {"aligned(24, 12)", 1},
        {"n * sizeof(float)", 4000},
        {"sizeof(const unsigned short)", 2},
        {"sizeof(Any const *)", 8},
    };
    assert_values(rows, COUNT_OF(rows));
}

static void a_branch_not_taken_is_not_evaluated(void **state)
{
    (void)state;
    static const struct row rows[] = {
        {"0 && 1 / 0", 0},
        {"n || 1 / 0", 1},
        {"if(n, 2, 1 / 0)", 2},
        {"0 ? 1 / 0 : 3", 3},
    };
    assert_values(rows, COUNT_OF(rows));
}

static void overflow_and_division_by_zero_have_no_value(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "n / 0",
        "n % 0",
        "ceil_div(n, 0)",
        "9223372036854775807 + 1",
        "-9223372036854775807 - 2",
        "(1 << 62) * 2",
        "1 << 63",
        "n << 64",
        "n >> m",
        "-(-1 << 63)",
        "(-1 << 63) / -1",
        "(-1 << 63) % -1",
        "next_pow2((1 << 62) + 1)",
        "aligned(out, 0)",
    };
    const struct scope *scope = &sample_new()->scope;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        int64_t value;
        if (expression_evaluate(compiled(texts[i]), scope, &value))
            unit_fail("%s has the value %" PRId64, texts[i], value);
    }
}

static void when_holds_if_absent_or_not_zero(void **state)
{
    (void)state;
    const struct scope *scope = &sample_new()->scope;
    assert_true(expression_holds(load_rule("")->when, scope));
    assert_true(expression_holds(compiled("m"), scope));
    assert_false(expression_holds(compiled("n < 32"), scope));
    assert_false(expression_holds(compiled("1 / 0 || 1"), scope));
}

static void text_is_one_line(void **state)
{
    (void)state;
    assert_string_equal(expression_text(load_rule("when: |\n  n > 0\n    && m")->when),
                        "n > 0 && m");
}

static void the_deepest_expression_has_its_value(void **state)
{
    (void)state;
    const char *text = unit_format("%s1%s", unit_repeat("1 + (", 63), unit_repeat(")", 63));
    assert_int_equal(sample_evaluate(compiled(text), &sample_new()->scope), 64);
}

static void mistakes_are_shown_at_their_column(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"1 + @aplha", "'aplha' is not declared in `args`"},
        {"@grid.w", "did you mean 'grid.x'?"},
        {"@device.sm", "did you mean 'device.sms'?"},
        {"@ceildiv(n, 2)", "did you mean 'ceil_div'?"},
        {"n > @alpha", "'alpha' is floating-point"},
        {"n > @1.5", "'1.5' is not an integer"},
        {"n > @010", "octal"},
        {"@9223372036854775808", "out of range"},
        {"0 < n + 1 @<= 64", "comparisons do not chain"},
        {"sizeof(@n)", "takes a known type"},
        {"n @and m", "write && for 'and'"},
        {"n @or m", "write || for 'or'"},
        {"n @= 4", "write == for '='"},
        {"@not n", "write ! for 'not'"},
        {"n @m", "expected an operator, not 'm'"},
        {"n +@", "expected a number or a name at the end"},
        {"(n@", "expected ')'"},
        {"n ? 1@", "expected ':'"},
        {"min(n@)", "min() takes 2 or more arguments, not 1"},
        {"next_pow2(n, m@)", "next_pow2() takes 1 argument, not 2"},
        {"if(n, 1@)", "expected ','"},
        {"@bucket(n)", "only be a whole entry of `key`"},
        {"n > @$BLOCK", "write a param without $"},
        {"n \u2212 1", "<U+2212>"},
    };
    assert_refusals(in_when, rows);
}

static void a_power_is_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"n < 2@^10", "write (1 << 10)"},
        {"n < 2 @^ 10", "write (1 << 10)"},
        {"2@^20 > n", "write (1 << 20)"},
        {"n % (4 * 2@^8) == 0", "write (1 << 8)"},
        {"n < (2)@^10u", "write (1 << 10u)"},
        {"n == 2@^grid.x", "write (1 << grid.x)"},
        {"n == 2@^(m + 1)", "(1 << k)"},
        {"n > 10@^6", "not a power"},
        {"n > (1024 @^ 2)", "not a power"},
        {"n > (3@^5)", "not a power"},
        {"min(n@^2, m)", "not a power"},
        {"(n + 1)@^3", "not a power"},
        {"n @^ 2 < m", "not a power"},
        {"n == m @^ 4", "not a power"},
        {"n < 2@**10", "no operator **; write (1 << 10)"},
        {"n @** 2", "write a product"},
    };
    assert_refusals(in_when, rows);
}

static void an_exclusive_or_is_no_power(void **state)
{
    (void)state;
    static const struct row rows[] = {
        {"0x2^10", 8},           {"2 ^ 0xa", 8},       {"n^1", 1001},        {"n ^ 2", 1002},
        {"n^0x2", 1002},         {"(n^8) == 992", 1},  {"6 ^ 3", 5},         {"(n + 2) ^ n", 2},
        {"min(n, 2) ^ n", 1002}, {"n > 0 ^ m > 0", 1}, {"n > 2 ^ m > 2", 1}, {"n ^ 3 << 1", 1006},
    };
    assert_values(rows, COUNT_OF(rows));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(operators_compute_as_in_c),
        UNIT_TEST(precedence_is_that_of_c),
        UNIT_TEST(a_power_is_refused),
        UNIT_TEST(an_exclusive_or_is_no_power),
        UNIT_TEST(numbers_have_several_spellings),
        UNIT_TEST(names_read_the_launch_and_the_device),
        UNIT_TEST(functions_give_their_values),
        UNIT_TEST(a_branch_not_taken_is_not_evaluated),
        UNIT_TEST(overflow_and_division_by_zero_have_no_value),
        UNIT_TEST(when_holds_if_absent_or_not_zero),
        UNIT_TEST(text_is_one_line),
        UNIT_TEST(the_deepest_expression_has_its_value),
        UNIT_TEST(mistakes_are_shown_at_their_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
