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
    struct decision decision = {.winner = label_of_candidate(candidate)};
    unit_defer(release, decision.winner.params);
    return record_print(decision_write(parsed("{}"), &decision, DECISION_WINNER));
}

static bool find_winner(const char *text, const struct rule *rule, struct candidate *candidate)
{
    struct decision decision;
    decision_read(&decision, (struct message){.record = record_parse(text)});
    bool found = label_find(decision.winner, rule, candidate);
    decision_clear(&decision);
    return found;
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
            assert_true(find_winner(written(&candidate), rule, &read));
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
        assert_false(find_winner(records[i], rule, &candidate));
}

static void a_decision_is_written_as_it_was_read(void **state)
{
    (void)state;
    static const char text[] =
        "{\"winner\":\"v\",\"params\":{\"A\":1},\"function\":\"f\",\"original_us\":2.500,"
        "\"winner_us\":1.250,\"tuning_ms\":7.000,\"uniform_inputs\":true,\"candidates\":["
        "{\"variant\":\"v\",\"params\":{\"A\":1},\"status\":\"ok\",\"us\":1.250,"
        "\"registers\":32,\"spill_bytes\":0},"
        "{\"variant\":\"plain\",\"params\":{},\"status\":\"compile_failed\",\"detail\":\"why\"}]}";
    struct decision decision;
    decision_read(&decision, (struct message){.record = record_parse(text)});
    assert_int_equal(decision.candidates[1].status, STATUS_COMPILE_FAILED);
    json_object *record = decision_write(parsed("{}"), &decision, DECISION_ALL & ~DECISION_PASSING);
    decision_clear(&decision);
    assert_string_equal(record_print(record), text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_candidate_survives_being_written),
        UNIT_TEST(numbers_are_numbers_and_the_original_has_no_params),
        UNIT_TEST(a_candidate_that_the_rule_lacks_is_not_found),
        UNIT_TEST(a_decision_is_written_as_it_was_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
