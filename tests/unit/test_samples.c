#include "policy/base/file.h"
#include "policy/key.h"
#include "tests/unit/support/sample.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

static const struct policy *load_checked_in(const char *path)
{
    return load_list(unit_keep(realpath(path, NULL)));
}

static bool only_defines(const char *path)
{
    struct blob text;
    assert_int_equal(file_read(path, &text), 0);
    bool result = memmem(text.data, text.size, "define:", strlen("define:")) &&
                  !memmem(text.data, text.size, "kernels:", strlen("kernels:"));
    blob_clear(&text);
    return result;
}

static void every_policy_in_the_repository_loads(void **state)
{
    (void)state;
    glob_t files;
    assert_int_equal(glob("kernels/*/*.yaml", 0, NULL, &files), 0);
    assert_int_equal(glob("tests/policies/*.yaml", GLOB_APPEND, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        assert_true(load_checked_in(files.gl_pathv[i])->rule_count > 0 ||
                    only_defines(files.gl_pathv[i]));
    globfree(&files);
}

static void the_full_policy_takes_a_launch_from_key_to_candidates(void **state)
{
    (void)state;
    const struct policy *policy = load_checked_in("tests/policies/full.yaml");
    assert_string_equal(load_names(policy), "row-sums blur<float> blur<double> saxpy");
    assert_true(load_field(&policy->rules[2], "out")->buffer.tolerance.rtol == 1e-14);

    uint64_t pointers[] = {0x1000, 0x2000, 0};
    int32_t integers[] = {100, 4096, 1};
    void *arguments[] = {&pointers[0], &pointers[1], &integers[0],
                         &integers[1], &pointers[2], &integers[2]};
    struct scope scope = sample_scope_with(arguments);
    const struct rule *rule = policy->rules;
    struct key key;
    assert_true(expression_holds(rule->when, &scope) && key_evaluate(rule, &scope, &key));
    assert_string_equal(unit_keep(key_text(rule, key.words)),
                        "bucket(rows)=128/4 cols=4096 block=256x2 shared=512 done=null");

    const char *valid = "";
    struct candidate candidate;
    candidate_first(&candidate, rule->variants, 0);
    do {
        struct shape shape;
        if (!candidate_shape(&candidate, &scope, &shape))
            valid = unit_format("%s%ux%u ", valid, shape.grid[0], shape.block[0]);
    } while (candidate_next(&candidate));
    assert_string_equal(valid, "100x256 100x512 100x512 ");
}

static void the_framework_policy_reaches_into_structs(void **state)
{
    (void)state;
    const struct rule *rules = load_checked_in("tests/policies/framework.yaml")->rules;
    const struct field *input = load_field(&rules[0], "data.in[1]");
    assert_true(input->parameter == 2 && input->offset == 16);
    assert_true(input->buffer.is_const && input->buffer.count);
    assert_int_equal(candidate_count(&rules[0].variants[1]), 3);
    assert_int_equal(candidate_count(rules[1].variants), 6);
}

/* As a policy is while someone edits it. */
static void a_sample_with_any_one_byte_missing_loads_or_gives_a_place(void **state)
{
    (void)state;
    const char *text = unit_read("tests/policies/framework.yaml");
    const struct policy_places places = {unit_folder(), NULL};
    for (int gap = 0; text[gap]; gap++) {
        const char *path = unit_write("a.yaml", unit_format("%.*s%s", gap, text, text + gap + 1));
        struct error error = {0};
        struct policy *policy = policy_new(path, &places, &error);
        if (!policy)
            unit_assert_contains(error_text(&error), unit_format("%s:", path));
        policy_free(policy);
        error_clear(&error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_policy_in_the_repository_loads),
        UNIT_TEST(the_full_policy_takes_a_launch_from_key_to_candidates),
        UNIT_TEST(the_framework_policy_reaches_into_structs),
        UNIT_TEST(a_sample_with_any_one_byte_missing_loads_or_gives_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
