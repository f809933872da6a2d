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
        {CLEAN, "%YAML 1.2\n---\n" CLEAN "...\n"},
        {CLEAN, "---\n" CLEAN "---\n"},
        {CLEAN, "version: '1.0'\ninclude:\n" CLEAN},
        {CLEAN, "{\"kernels\":[{\"match\":\"k\",\"variants\":[{\"block\":64}]}]}"},
        {CLEAN,
         "{\n\t\"kernels\": [\n\t\t{\"match\": \"k\", \"variants\": [{\"block\": 64}]}\n\t]\n}"},
    };
    assert_same_rules(in_file, pairs);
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
        UNIT_TEST(utf_16_is_read),
        UNIT_TEST(names_and_paths_may_have_accents_and_spaces),
        UNIT_TEST(anchors_and_merge_keys_work),
        UNIT_TEST(rules_may_all_be_commented_out),
        UNIT_TEST(yaml_traps_say_what_to_type),
        UNIT_TEST(wrong_files_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
