#include "tests/unit/support/load.h"

#define CLEAN "kernels:\n  - match: k\n    variants:\n      - block: 64\n"

static void files_as_editors_save_them_mean_the_same(void **state)
{
    (void)state;
    const char *const pairs[][2] = {
        {CLEAN, unit_replace(CLEAN, "\n", "\r\n")},
        {CLEAN, unit_replace(CLEAN, "\n", "\r")},
        {CLEAN, unit_replace(CLEAN, "\n", "  # caf\u00e9\n\n")},
        {CLEAN, unit_replace(CLEAN, ": ", ":\t")},
        {CLEAN, "\ufeff" CLEAN},
        {CLEAN, unit_replace("\ufeff# why\n---\n" CLEAN, "\n", " \r\n")},
        {CLEAN, "kernels:\r\n  - match: k\n    variants:\r\n      - block: 64"},
        {CLEAN, "%YAML 1.2\n---\n" CLEAN "...\n"},
        {CLEAN, "---\n" CLEAN "---\n"},
        {CLEAN, "version: '1.0'\ninclude:\n" CLEAN},
        {CLEAN, "{\"kernels\":[{\"match\":\"k\",\"variants\":[{\"block\":64}]}]}"},
        {CLEAN,
         "{\n\t\"kernels\": [\n\t\t{\"match\": \"k\", \"variants\": [{\"block\": 64}]}\n\t]\n}"},
    };
    assert_same_rules(in_file, pairs);
}

static void text_of_several_lines_takes_any_line_ends(void **state)
{
    (void)state;
    const char *text = in_rule("args: |\n  float x[n], // the data\n  int n\n"
                               "when: >\n  n > 0 &&\n  n < 9\nkey: n,\n  n / 2");
    const char *const pairs[][2] = {
        {text, unit_replace(text, "\n", "\r\n")},
        {text, unit_replace(text, "\n", "\r")},
    };
    assert_same_rules(in_file, pairs);
}

/* Each place has its own reader, so every spelling is tried in every place, which # marks. */
static void assert_same_everywhere(const char *const *places, const char *const *spellings)
{
    for (; *places; places++) {
        for (const char *const *other = spellings + 1; *other; other++) {
            const char *const pair[][2] = {
                {unit_replace(*places, "#", *spellings), unit_replace(*places, "#", *other)}};
            assert_same_rules(in_rule, pair);
        }
    }
}

static void spellings_of_a_number_mean_the_same(void **state)
{
    (void)state;
    static const char *const places[] = {
        "budget_ms: #",
        "max_keys: #",
        "when: n > #",
        "sizes: {raw: #}",
        "while_tuning: {n: #}",
        "while_tuning: {alpha: #}",
        "tolerance: {atol: #}",
        "variants: {block: #}",
        "variants: {params: {B: [#]}}",
        NULL,
    };
    assert_same_everywhere(
        places, (const char *[]){"1024", "1_024", "0x400", "0X400", "0o2000", "+1024", NULL});
    assert_same_everywhere(
        (const char *[]){"tolerance: {rtol: #}", "while_tuning: {alpha: #}", NULL},
        (const char *[]){"1e-5", "1E-5", "1.0e-05", "1.e-5", ".00001", "0.000_01", "'1e-5'", NULL});
}

static void true_and_false_take_any_usual_case(void **state)
{
    (void)state;
    static const char *const places[] = {
        "graphs: #",
        "when: n > 0 == #",
        "args: bool b\nwhile_tuning: {b: #}",
        "variants: {cooperative: #}",
        "variants: {params: {B: #}}",
        NULL,
    };
    assert_same_everywhere(places, (const char *[]){"true", "True", "TRUE", NULL});
    assert_same_everywhere(places, (const char *[]){"false", "False", "FALSE", NULL});
}

static void a_number_that_could_mean_two_things_is_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"max_keys: @0100", "octal"},
        {"budget_ms: @10.000", "a whole number such as"},
        {"budget_ms: @10,000", "a whole number such as"},
        {"budget_ms: @10s", "a whole number such as"},
        {"tolerance:\n  rtol: @0,001", "not '0,001'"},
        {"tolerance: {rtol: @.nan}", "not '.nan'"},
        {"when: n > @1e3", "'1e3' is not an integer"},
        {"variants:\n  block: 1,@024", "separate thousands with _"},
    };
    assert_refusals(in_rule, rows);
}

static void utf_16_is_read(void **state)
{
    (void)state;
    uint16_t units[sizeof CLEAN] = {0xfeff};
    for (size_t i = 1; i < COUNT_OF(units); i++)
        units[i] = (unsigned char)CLEAN[i - 1];
    const struct policy *policy = load_list(unit_write_bytes("wide.yaml", units, sizeof units));
    assert_int_equal(policy->rules->fingerprint, load_text(CLEAN)->rules->fingerprint);
}

static void names_and_paths_may_have_accents_and_spaces(void **state)
{
    (void)state;
    unit_write("mes r\u00e8gles/noyau \u00e9.cu", "");
    const char *text = in_rule("name: r\u00e9duction\nvariants: {source: noyau \u00e9.cu}");
    const struct rule *rule = load_list(unit_write("mes r\u00e8gles/\u00e9.yaml", text))->rules;
    assert_string_equal(rule->name, "r\u00e9duction");
    assert_string_equal(rule->directory, unit_path("mes r\u00e8gles"));
}

static void anchors_and_merge_keys_work(void **state)
{
    (void)state;
    const struct policy *policy =
        load_text("kernels:\n"
                  "- &a {match: a, max_keys: 1, variants: &v {block: 1}}\n"
                  "- &b {match: b, max_keys: 2, budget_ms: 2, variants: *v}\n"
                  "- {match: c, <<: [*a, *b]}\n");
    assert_string_equal(load_names(policy), "a b c");
    assert_int_equal(policy->rules[2].max_keys, 1);
    assert_int_equal(policy->rules[2].budget_ms, 2);
}

static void rules_may_all_be_commented_out(void **state)
{
    (void)state;
    assert_int_equal(load_text("kernels:\n#  - match: k\n")->rule_count, 0);
}

static void yaml_traps_say_what_to_type(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"match: @*softmax*", "put a pattern that starts with * in quotes"},
        {"match: @*softmax", "put a pattern that starts with * in quotes"},
        {"when: @!aligned(in, 16)", "put the value in quotes"},
        {"when: @! n", "tags are not allowed"},
        {"when: @!n", "tags are not allowed"},
        {"when: n ? 1 : 0", "put a value that holds ': ' in quotes"},
        {"args: [float x[n], int n]", "in quotes"},
        {"match: [@k<float, 4, b]", "leaves a bracket open"},
        {"name: @\"open", "close the quotes"},
        {"name: \"C:\\path\"", "single quotes"},
        {"key: [n, m", "close each ["},
        {"when: n\n@max_keys 3\nkey: n", "needs a colon"},
        {"tolerance: {@rtol:1}", "a space after its colon"},
        {"when: n\n@when: m", "duplicate key 'when', first given on line 3"},
        {"variants: {<<: @4}", "<< takes a map"},
    };
    assert_refusals(in_rule, rows);
}

static void wrong_files_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {"@# nothing\n", "the file is empty"},
        {"@- match: k\n", "under a line `kernels:`"},
        {"@match: k\nvariants: []\n", "under a line `kernels:`"},
        {"@kernel: []\n", "did you mean 'kernels'?"},
        {"version: @2\nrules: []\n", "reads `version: 1`"},
        {"kernels: [@saxpy]\n", "expected a map"},
        {"kernels:\n- @variants: {block: 1}\n", "needs a pattern"},
        {"kernels:\n- @match: k\n", "at least one of `variants`"},
        {"kernels:\n@\t- match: k\n", "indent with spaces"},
        {"kernels:\n- match: k\n@\tname: n\n", "indent with spaces"},
        {"kernels:\n  - match: k\n   @name: n\n", "check the indentation"},
        {"kernels:\n  - match: k\n\u00a0\u00a0\u00a0\u00a0name: n\n", "<U+00A0>"},
        {"kernels:\n- match@:\u00a0k\n\n  # why\n  name: n\n", "a plain space after it"},
        {"kernels:\r\n- match@:k\r\n  name: n\r\n", "a plain space after it"},
        {"kernels:\n- match@\uff1ak\n  name: n\n", "a plain colon"},
        {"kernels:\n- match: k\n  @name:\u00a0n\n  when: 1\n", "typographic"},
        {"@```yaml\n" CLEAN "```\n", "Markdown"},
        {"kernels: []\n# caf\xe9 au lait\n", "save the file as UTF-8"},
        {CLEAN "---\n@" CLEAN, "a second YAML document"},
        {"\ufeffkernels: 1\r\n", ":1:10: "},
        {"kernels: {name: \u00e9\u00e9, @mach: k}", "did you mean 'match'?"},
    };
    assert_refusals(in_file, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(files_as_editors_save_them_mean_the_same),
        UNIT_TEST(text_of_several_lines_takes_any_line_ends),
        UNIT_TEST(spellings_of_a_number_mean_the_same),
        UNIT_TEST(true_and_false_take_any_usual_case),
        UNIT_TEST(a_number_that_could_mean_two_things_is_refused),
        UNIT_TEST(utf_16_is_read),
        UNIT_TEST(names_and_paths_may_have_accents_and_spaces),
        UNIT_TEST(anchors_and_merge_keys_work),
        UNIT_TEST(rules_may_all_be_commented_out),
        UNIT_TEST(yaml_traps_say_what_to_type),
        UNIT_TEST(wrong_files_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
