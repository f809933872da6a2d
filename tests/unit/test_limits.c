#include "tests/unit/support/child.h"
#include "tests/unit/support/load.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Far above what a refusal takes, under sanitizers too, and far below what a missing limit would.
 */
#define CAP_SECONDS 20
#define CAP_BYTES ((rlim_t)640 << 20)

/* The cap comes on top of this, since a sanitizer reserves terabytes. */
static rlim_t mapped_bytes(void)
{
    char pages[32];
    FILE *file = fopen("/proc/self/statm", "re");
    assert_true(file && fgets(pages, sizeof pages, file));
    fclose(file);
    return strtoull(pages, NULL, 10) * (rlim_t)getpagesize();
}

static int print_capped_error(const void *list)
{
    rlim_t bytes = mapped_bytes() + CAP_BYTES;
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}), 0);
    assert_int_equal(setrlimit(RLIMIT_CPU, &(struct rlimit){CAP_SECONDS, CAP_SECONDS}), 0);
    return fputs(load_list_error(list), stdout) < 0;
}

static void assert_capped_refusal(const char *list, const char *cause)
{
    struct child child = child_run("", print_capped_error, list);
    assert_string_equal(child.errors, "");
    unit_assert_contains(child.output, cause);
}

static void assert_capped_refusals(load_context *context, const struct refusal *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_capped_refusal(unit_write("beyond.yaml", context(rows[i].part)), rows[i].cause);
}

static const char *nested(const char *open, const char *middle, const char *close, size_t depth)
{
    return unit_format("%s%s%s", unit_repeat(open, depth), middle, unit_repeat(close, depth));
}

static void a_limit_admits_its_number_and_names_it_beyond(void **state)
{
    (void)state;
    static const struct {
        load_context *context;
        const char *start, *piece, *end;
        size_t limit;
    } rows[] = {
        {in_variant, "params: {", "P#: 1, ", "}", 16},
        {in_variant, "pass: [", "n, ", "]", 256},
        {in_rule, "variants: [", "{block: #}, ", "]", 512},
        {in_rule, "globals: [", "g#, ", "]", 64},
        {in_rule, "args: void\nkey: [", "#, ", "]", 117},
        {in_rule, "for: {", "N#: 1, ", "}", 512},
        {in_rule, "name: ", "x", "", 65536},
        {in_args, "", "float a#, ", "", 256},
        {in_args, "float a", "[2]", "", 8},
        {in_file, "kernels: [", "{match: k, variants: {}}, ", "]", 16384},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *most =
            unit_format("%s%s", rows[i].start, unit_repeat(rows[i].piece, rows[i].limit));
        assert_true(load_text(rows[i].context(unit_format("%s%s", most, rows[i].end)))->rule_count);
        const char *more = unit_replace(rows[i].piece, "#", "0");
        const struct refusal beyond[] = {{unit_format("%s%s%s", most, more, rows[i].end),
                                          unit_format("limit of %zu ", rows[i].limit)}};
        assert_capped_refusals(rows[i].context, beyond, COUNT_OF(beyond));
    }
}

static void deep_nesting_is_refused(void **state)
{
    (void)state;
    const struct refusal rows[] = {
        {unit_format("key: %s", nested("[", "n", "]", 10000)), "limit of 32 levels"},
        {unit_format("key: %s", nested("{a: ", "n", "}", 10000)), "limit of 32 levels"},
        {unit_format("when: %s", nested("(", "n", ")", 10000)), "limit of 64 levels"},
        {unit_format("when: %s", nested("min(1,", "n", ")", 5000)), "limit of 64 levels"},
        {unit_format("when: %s", nested("~", "n", "", 10000)), "limit of 64 levels"},
        {unit_format("when: %s", nested("1?1:", "n", "", 10000)), "limit of 64 levels"},
        {unit_format("when: %s", nested("1|1^1&1<1+1*(", "n", ")", 20)), "limit of 64 levels"},
        {unit_format("args: %s", nested("struct { ", "int a", "; } a", 1000)), "limit of 8 levels"},
    };
    assert_capped_refusals(in_rule, rows, COUNT_OF(rows));
}

static void big_parameters_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"struct { char a[32769]; } p", "limit of 32768 bytes"},
        {"struct { double a[4096]; char b; } p", "limit of 32768 bytes"},
        {"struct { float *a[1024]; } p", "limit of 1024 arguments and members"},
        {"struct { double a[2147483648][2147483648]; } p", "limit of 32768 bytes"},
    };
    assert_capped_refusals(in_args, rows, COUNT_OF(rows));
}

static void counts_stop_at_32_bits(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"budget_ms: 4294967296", "from 1 to 4294967295"},
        {"max_keys: 4294967296", "from 1 to 4294967295"},
    };
    assert_int_equal(load_rule("max_keys: 4294967295")->max_keys, UINT32_MAX);
    assert_capped_refusals(in_rule, rows, COUNT_OF(rows));
}

static void aliases_and_repeats_that_multiply_are_refused(void **state)
{
    (void)state;
    const char *aliases = "a0: &a0 x\n";
    for (int i = 1; i < 12; i++)
        aliases = unit_format("%sa%d: &a%d [%s]\n", aliases, i, i,
                              unit_repeat(unit_format("*a%d, ", i - 1), 10));
    const char *long_name = unit_repeat("x", 60000);
    const char *mentions =
        unit_format("name: %s\nfor: [&names {%s}, %s]", unit_repeat("$N512", 13000),
                    unit_repeat("N#: 1, ", 512), unit_repeat("*names, ", 400));
    const struct refusal rows[] = {
        {aliases, "limit of 32 MiB"},
        {"kernels: &self [*self]", "no anchor &self comes before"},
        {in_rule(unit_format("name: %s\nfor: [%s]", long_name, unit_repeat("{}, ", 1000))),
         "limit of 32 MiB"},
        {in_rule(mentions), "limit of 32 MiB"},
        {in_rule(unit_format("name: $A$A\nfor: {A: %s}", long_name)), "limit of 65536 bytes"},
    };
    assert_capped_refusals(in_file, rows, COUNT_OF(rows));
}

static void the_most_variants_in_many_rules_all_get_labels(void **state)
{
    (void)state;
    const struct policy *policy =
        load_text(unit_format("kernels:\n- &r {match: k, variants: [%s]}\n%s",
                              unit_repeat("{}, ", 512), unit_repeat("- *r\n", 99)));
    assert_string_equal(policy->rules[99].variants[511].name, "reshape-512");
}

static void a_big_file_is_refused(void **state)
{
    (void)state;
    unit_write("big.yaml", unit_repeat("\n\n\n\n\n\n\n\n\n", 1 << 20));
    assert_capped_refusal("big.yaml", "limit of 8 MiB");
    assert_int_equal(truncate(unit_path("big.yaml"), (off_t)4 << 30), 0);
    assert_capped_refusal("big.yaml", "limit of 8 MiB");
}

static void a_short_text_that_takes_much_memory_is_refused(void **state)
{
    (void)state;
    const struct refusal rows[] = {
        {in_rule(unit_format("variants: [%s]\nfor: [%s]", unit_repeat("{}, ", 512),
                             unit_repeat("{}, ", 1500))),
         "limit of 256 MiB"},
        {in_args(unit_format("struct { float *a[100]; } %s\nfor: [%s]", unit_repeat("p", 60000),
                             unit_repeat("{}, ", 100))),
         "limit of 256 MiB"},
    };
    assert_capped_refusals(in_file, rows, COUNT_OF(rows));
}

static void params_that_multiply_a_text_are_refused(void **state)
{
    (void)state;
    const char *word = unit_repeat("x", 60000);
    const char *params = unit_format("params: [{A: 1}, {A: [2, %s]}]", word);
    const char *mentions = unit_repeat("$A", 30000);
    const struct refusal rows[] = {
        {unit_format("%s\nsource: %s.cu", params, mentions), "limit of 65536 bytes"},
        {unit_format("%s\nsource: k.cu\noptions: -D%s", params, mentions), "limit of 65536 bytes"},
        {unit_format("%s\nkernel: k<A, A>", params), "limit of 65536 bytes"},
        {unit_format("params: {A: [%s]}\nsource: %s$A.cu", unit_repeat("#, ", 100000), word),
         "limit of 32 MiB"},
    };
    assert_capped_refusals(in_variant, rows, COUNT_OF(rows));
    assert_string_equal(load_variant(unit_format("%s\nkernel: k<A>", params))->kernel, "k<A>");
}

static void a_flood_of_tag_directives_is_refused(void **state)
{
    (void)state;
    const char *text = unit_format("%s---\nkernels: []", unit_repeat("%TAG !t#! x\n", 400000));
    assert_capped_refusal(unit_write("tags.yaml", text), "delete the lines that start with %TAG");
}

static void write_including(int number, const char *includes)
{
    unit_write(unit_format("%d.yaml", number),
               unit_format("include: [%s]\nkernels: {match: k, variants: {}}\n", includes));
}

static void a_policy_has_at_most_1024_files(void **state)
{
    (void)state;
    for (int i = 1; i <= 1024; i++)
        write_including(i, "");
    assert_int_equal(load_list(unit_repeat("#.yaml:", 1024))->rule_count, 1024);
    write_including(0, unit_repeat("#.yaml, ", 1024));
    assert_capped_refusal("0.yaml", "limit of 1024 files");
}

/* Each file names the next one ten times, which must not multiply the work. */
static void includes_nest_sixteen_deep(void **state)
{
    (void)state;
    write_including(17, "");
    for (int i = 1; i < 17; i++)
        write_including(i, unit_repeat(unit_format("%d.yaml, ", i + 1), 10));
    assert_capped_refusal("2.yaml:missing.yaml", "missing.yaml: No such file");
    assert_int_equal(load_list("2.yaml")->rule_count, 16);
    assert_capped_refusal("1.yaml", "limit of 16 levels");
}

static void a_circle_of_includes_is_refused_where_it_closes(void **state)
{
    (void)state;
    write_including(1, "2.yaml");
    write_including(2, "1.yaml");
    assert_capped_refusal("1.yaml", "2.yaml:1:11: includes go in a circle");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_limit_admits_its_number_and_names_it_beyond),
        UNIT_TEST(deep_nesting_is_refused),
        UNIT_TEST(big_parameters_are_refused),
        UNIT_TEST(counts_stop_at_32_bits),
        UNIT_TEST(aliases_and_repeats_that_multiply_are_refused),
        UNIT_TEST(the_most_variants_in_many_rules_all_get_labels),
        UNIT_TEST(a_big_file_is_refused),
        UNIT_TEST(a_short_text_that_takes_much_memory_is_refused),
        UNIT_TEST(params_that_multiply_a_text_are_refused),
        UNIT_TEST(a_flood_of_tag_directives_is_refused),
        UNIT_TEST(a_policy_has_at_most_1024_files),
        UNIT_TEST(includes_nest_sixteen_deep),
        UNIT_TEST(a_circle_of_includes_is_refused_where_it_closes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
