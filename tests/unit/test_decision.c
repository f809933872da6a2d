#include "preload/cache/decision.h"
#include "tests/unit/support/load.h"

#define VARIANTS                                                                                   \
    "variants:\n- name: plain\n- name: v\n"                                                        \
    "  params: [{A: [1, -2], B: [half, true]}, {A: 1, B: [7, 0.5]}]"

static void release(void *record)
{
    json_object_put(record);
}

static json_object *parsed(const char *text)
{
    return unit_defer(release, record_parse(text));
}

static const char *written(const struct candidate *candidate)
{
    json_object *record = parsed("{}");
    decision_put_candidate(record, "winner", candidate);
    return record_print(record);
}

static void every_candidate_survives_being_written(void **state)
{
    (void)state;
    const struct rule *rule = load_rule(VARIANTS);
    for (size_t i = 0; i < rule->variant_count; i++) {
        struct candidate candidate;
        candidate_first(&candidate, &rule->variants[i], 0);
        do {
            struct candidate read;
            assert_true(decision_get_candidate(parsed(written(&candidate)), "winner", rule, &read));
            assert_memory_equal(&read, &candidate, sizeof read);
        } while (candidate_next(&candidate));
    }
}

static void numbers_are_numbers_and_the_original_has_no_params(void **state)
{
    (void)state;
    struct candidate candidate = load_candidate("name: v\nparams: {A: 0x10, B: half}");
    assert_string_equal(written(&candidate),
                        "{\"winner\":\"v\",\"params\":{\"A\":16,\"B\":\"half\"}}");
    assert_string_equal(written(NULL), "{\"winner\":\"original\",\"params\":{}}");
}

static void a_candidate_that_the_rule_lacks_is_not_found(void **state)
{
    (void)state;
    static const char *const records[] = {
        "{}",
        "{\"winner\": \"original\"}",
        "{\"winner\": \"v\"}",
        "{\"winner\": \"v\", \"params\": {\"A\": 1}}",
        "{\"winner\": \"v\", \"params\": {\"A\": -2, \"B\": 7}}",
    };
    const struct rule *rule = load_rule(VARIANTS);
    struct candidate candidate;
    for (size_t i = 0; i < COUNT_OF(records); i++)
        assert_false(decision_get_candidate(parsed(records[i]), "winner", rule, &candidate));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_candidate_survives_being_written),
        UNIT_TEST(numbers_are_numbers_and_the_original_has_no_params),
        UNIT_TEST(a_candidate_that_the_rule_lacks_is_not_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
